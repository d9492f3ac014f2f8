# Defaults for every spec in this project. A key that is left out keeps the value shown here.
# Keys for your own rules may stand here too.

specs: specs        # the folder of studies
results: results    # the folder that is built

# default, aea, apa, or the name of your own file in templates/styles/
style: default

# Files written for each table:
#   latex     tables/NAME.tex          a float with caption and notes
#   tabular   tables/NAME.tabular.tex  the bare tabular, for your own float
#   html      tables/NAME.html
#   markdown  tables/NAME.md
#   word      tables/NAME.docx
#   excel     tables/NAME.xlsx
#   text      tables/NAME.txt
formats: [latex, tabular, html]

pdf: false          # true compiles report.tex, which needs pdflatex

# Splits large grids and bootstraps into jobs of about this many fits.
# Left out, it is 1000 on a cluster, and on one machine nothing is split.
# fits_per_job: 1000
