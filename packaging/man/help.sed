# Turns the output of --help into Markdown. For sed -E.

# Examples, and indented lines before the first list, are code.
1,/^(Commands|Flags):$/ { /^  / b code }
/^Examples?:$/,$ { /^  / b code }

s/[][\\`*_<&]/\\&/g

1 s/^Usage: (ration( [a-z-]+)?)(.*)/# SYNOPSIS\n\n**\1**\3\n\n# DESCRIPTION/
s/^Commands:$/# COMMANDS/
s/^Flags:$/# OPTIONS/
s/^Exit codes:$/# EXIT STATUS/
s/^Examples?:$/# EXAMPLES/
s/:$/:\n/

# An entry such as "--cost N   Units to charge" becomes a definition, which a line may continue.
s/^   +/  /
s/^  ((-., )?[^ ]+) ([^ ]+)  +(.*)/\n**\1** *\3*\n: \4  /
s/^  ((-., )?[^ ]+)  +(.*)/\n**\1**\n: \3  /
b

:code
s/^/  /
