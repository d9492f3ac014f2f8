# The American Psychological Association's style, 7th edition. default.yaml explains each key.

stars: [0.05, 0.01, 0.001]
digits: 2
leading_zero: false
stub_heading: true
panel_title: "{title}"
italic_title: true
number_above: true
italic_symbols: true
notes_heading: "Note."
probability_note: true
