# Counts the words of its input by their first three letters, and prints the commonest.
my %count;
while (<>) {
    $count{$1}++ while /\b(\w{3})\w*/g;
    last if $. == 30000;
}
print "$_ $count{$_}\n" for (sort { $count{$b} <=> $count{$a} or $a cmp $b } keys %count)[0 .. 9];
