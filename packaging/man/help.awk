# Turns the output of --help into a man page.

function close_example() {
    if (is_in_example)
        end_example()
    is_in_example = 0
}

function begin_part(text) {
    close_example()
    part = text
    heading(".SH", text)
}

# A line such as "--cost N   Units to charge" or "-z, --null   Lines end with NUL".
function put_entry(line,    term, value) {
    match(line, /  +/)
    term = substr(line, 1, RSTART - 1)
    line = substr(line, RSTART + RLENGTH)
    if (match(term, / [^-].*/)) {
        value = " \\fI" escape(substr(term, RSTART + 1)) "\\fR"
        term = substr(term, 1, RSTART - 1)
    }
    print ".TP"
    put(bold(escape(term)) value)
    put(escape(line))
}

NR == 1 {
    title()
    begin_part("SYNOPSIS")
    match($0, /ration( [a-z-]+)?/)
    put(bold(escape(substr($0, RSTART, RLENGTH))) escape(substr($0, RSTART + RLENGTH)))
    begin_part("DESCRIPTION")
    next
}

/^Commands:$/ { begin_part("COMMANDS"); next }
/^Flags:$/ { begin_part("OPTIONS"); next }
/^Examples?:$/ { begin_part("EXAMPLES"); next }
/^Exit codes:$/ { begin_part("EXIT STATUS"); next }

/^$/ { close_example(); needs_paragraph = 1; next }

part != "DESCRIPTION" && part != "EXAMPLES" {
    if (sub(/^   +/, "")) {
        print ".br"
        put(escape($0))
    } else {
        put_entry(substr($0, 3))
    }
    next
}

/^  / {
    if (!is_in_example)
        begin_example()
    is_in_example = needs_paragraph = 1
    put(escape(substr($0, 3)))
    next
}

{
    close_example()
    if (needs_paragraph)
        paragraph()
    needs_paragraph = 0
    put(escape($0))
}

END {
    close_example()
    see_also()
}
