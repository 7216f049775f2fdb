# Prints `lines` lines of repeatable text, in which a few words are common and most are rare.
function draw(n) {
    state = state * 16807 % 2147483647
    return state % n
}

BEGIN {
    state = 1
    for (i = 0; i < 5000; i++)
        for (letters = 2 + draw(8); letters > 0; letters--)
            words[i] = words[i] sprintf("%c", 97 + draw(26))
    for (i = 0; i < lines; i++)
        for (j = 10; j > 0; j--)
            printf "%s%s", words[draw(1 + draw(1 + draw(5000)))], (j > 1 ? " " : "\n")
}
