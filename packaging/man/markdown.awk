# Turns a page of docs/ into a man page. Tables become lists, which fit a terminal.

function without_links(text,    label) {
    while (match(text, /\[[^]]*\]\([^)]*\)/)) {
        label = substr(text, RSTART + 1, RLENGTH - 1)
        sub(/\]\(.*/, "", label)
        text = substr(text, 1, RSTART - 1) label substr(text, RSTART + RLENGTH)
    }
    return text
}

# Makes `code` and **emphasis** bold. A span may go on in the next line.
function inline(text,    count, piece, i, at, done) {
    count = split(without_links(text), piece, "`")
    for (i = 1; i <= count; i++) {
        if (i > 1)
            done = done ((is_in_span = !is_in_span) ? "\\fB" : "\\fR")
        piece[i] = escape(piece[i])
        while (!is_in_span && (at = index(piece[i], "**")))
            piece[i] = substr(piece[i], 1, at - 1) ((is_strong = !is_strong) ? "\\fB" : "\\fR") \
                substr(piece[i], at + 2)
        done = done piece[i]
    }
    return done
}

function cells(line, cell,    count, i) {
    line = replace(line, "\\|", SUBSEP)
    count = split(substr(line, 2), cell, "|") - 1
    for (i = 1; i <= count; i++) {
        gsub(/^ +| +$/, "", cell[i])
        cell[i] = replace(cell[i], SUBSEP, "|")
    }
    return count
}

# The first cell is the term. The others follow, named by their columns where that is needed.
function put_row(line,    cell, count, i, is_first) {
    count = cells(line, cell)
    print ".TP"
    put(inline(cell[1]))
    is_first = 1
    for (i = 2; i <= count; i++) {
        if (cell[i] == "")
            continue
        if (!is_first)
            print ".br"
        put((column[i] ~ /^Mean/ ? "" : inline(column[i]) ": ") inline(cell[i]))
        is_first = 0
    }
}

NR == 1 {
    title()
    heading(".SH", "DESCRIPTION")
    next
}

/^ *```/ {
    if (is_in_example)
        end_example()
    else
        begin_example()
    is_in_example = !is_in_example
    next
}

is_in_example { put(escape($0)); next }

/^$/ { needs_paragraph = 1; column_count = 0; next }

sub(/^## /, "") { heading(".SH", escape(toupper(replace($0, "`", "")))); next }
sub(/^###+ /, "") { heading(".SS", escape(replace($0, "`", ""))); next }

/^\|/ {
    if (!column_count)
        column_count = cells($0, column)
    else if ($0 !~ /^[-|: ]+$/)
        put_row($0)
    next
}

match($0, /^(-|[0-9]+\.) /) {
    print ".IP " (/^-/ ? "\\(bu" : $1) " 4"
    needs_paragraph = 0
    put(inline(substr($0, RLENGTH + 1)))
    next
}

{
    if (needs_paragraph)
        paragraph()
    needs_paragraph = 0
    sub(/^ +/, "")
    put(inline($0))
}

END { see_also() }
