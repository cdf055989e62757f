# What both converters share. Set name, section, summary, related, version and date with -v.

# Not gsub, as awks disagree on backslashes in its replacement.
function replace(text, old, new,    done, at) {
    done = ""
    while ((at = index(text, old)) > 0) {
        done = done substr(text, 1, at - 1) new
        text = substr(text, at + length(old))
    }
    return done text
}

# Text that prints as typed, so that it can be pasted into a shell.
function escape(text) {
    text = replace(replace(text, "\\", "\\e"), "-", "\\-")
    text = replace(replace(text, "'", "\\(aq"), "`", "\\(ga")
    text = replace(replace(text, "^", "\\(ha"), "~", "\\(ti")
    return replace(text, "\"", "\\(dq")
}

function bold(text) {
    return "\\fB" text "\\fR"
}

# Prints roff text, which a leading dot must not turn into a request.
function put(text) {
    print (text ~ /^\./ ? "\\&" : "") text
    is_after_heading = 0
}

function heading(request, text) {
    print request " " text
    is_after_heading = 1
}

function paragraph() {
    if (!is_after_heading)
        print ".PP"
}

function begin_example() {
    paragraph()
    print ".RS 2\n.EX"
}

function end_example() {
    print ".EE\n.RE"
}

function title() {
    printf ".TH %s %s %s \"Ration %s\" \"Ration manual\"\n", toupper(name), section, date, version
    print ".nr HY 0\n.nh\n.ad l"
    heading(".SH", "NAME")
    put(escape(name) " \\- " escape(tolower(substr(summary, 1, 1)) substr(summary, 2)))
}

# `related` is like "ration(1) ration-policy(5)".
function see_also(    count, page, i) {
    heading(".SH", "SEE ALSO")
    count = split(related, page, " ")
    for (i = 1; i <= count; i++)
        print ".BR " replace(escape(page[i]), "(", " (") (i < count ? "," : "")
    print ".PP"
    put("The whole manual is in \\fIshare/doc/ration\\fR, under the same prefix as this page.")
}
