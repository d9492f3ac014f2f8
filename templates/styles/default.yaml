# To make a style, copy this file to templates/styles/NAME.yaml in your project and say `style: NAME`.
# A key that is left out keeps the value shown here.

uncertainty: se           # under each estimate: se, ci, t or p
stars: [0.1, 0.05, 0.01]  # the p-values that earn one, two and three stars; [] for none
digits: 3                 # decimals
adapt_digits: true        # fewer decimals in a column of large numbers, more for a small one
leading_zero: true        # false writes .05 for numbers that cannot exceed 1, such as p and R²
thousands: ","

abbreviate: true          # false spells out LPM and OLS
base_rows: false          # true gives a category's base level a row of its own
present: "Yes"            # in the rows of control sets and fixed effects
absent: "No"
stub_heading: false       # true puts a heading, such as Variable, over the column of labels
panel_title: "Panel {letter}. {title}"
italic_title: false
number_above: false       # true sets the table's number in bold, on a line above the title
italic_symbols: false     # true sets symbols such as p, t, F, N and R² in italics

notes_heading: "Notes:"
probability_note: false   # true gives the meaning of the stars a line of its own
cite_source: false        # true ends the notes with the spec's data.source

max_columns: 9            # on paper, further columns continue in a second block
