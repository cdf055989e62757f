# Turns the tables of a Markdown page into definition lists, as they are too wide for a terminal.
# The first cell is the term. The others follow, named by their columns where that is needed.

/^ *```/ { is_code = !is_code }
is_code || !/^\|/ { columns = 0; print; next }
!columns { columns = split($0, column, / *\| */); next }
/^[-|: ]+$/ { next }

{
    gsub(/\\\|/, SUBSEP)
    split($0, cell, / *\| */)
    entry = cell[2]
    lead = "\n: "
    for (i = 3; i < columns; i++) {
        if (cell[i] != "") {
            entry = entry lead (column[i] ~ /^Mean/ ? "" : column[i] ": ") cell[i]
            lead = "  \n  "
        }
    }
    gsub(SUBSEP, "|", entry)
    print entry "\n"
}
