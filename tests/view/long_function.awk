# A profile of one function of 3,000 lines, with costs times `scale`, and `added` free lines after every 700th.
BEGIN {
    srand(1)
    print "events: A\nfl=a.c\nfn=f"
    for (i = 1; i <= 3000; i++)
        print i + added * int(i / 700), scale * int(1 + rand() * 1000)
}
