# Writes a Cachegrind profile of 50,000 functions with 20 lines each. `seed` chooses the counts.
BEGIN {
    srand(seed)
    print "desc: generated\ncmd: ./large\nevents: Ir I1mr ILmr Dr D1mr DLmr Dw D1mw DLmw"
    for (f = 0; f < 50000; f++) {
        if (f % 25 == 0)
            print "fl=/src/module" int(f / 1000) "/file" f / 25 ".cpp"
        print "fn=project::Class" int(f / 10) "::method" f "(std::vector<int, std::allocator<int> > const&)"
        for (n = 1; n <= 20; n++) {
            line = f % 25 * 30 + n
            for (event = 0; event < 9; event++) {
                count = int(rand() ^ 4 * (event % 3 ? 8 : 20000))
                line = line " " count
                total[event] += count
            }
            print line
        }
    }
    printf "summary:"
    for (event = 0; event < 9; event++)
        printf " %.0f", total[event]
    print ""
}
