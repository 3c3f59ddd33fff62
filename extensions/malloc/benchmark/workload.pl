# A real job for Perl: builds an index of words, sorts it and joins it into text.
use strict;
use warnings;

my $total = 0;
for my $round (1 .. $ARGV[0]) {
    my %index;
    for my $line (1 .. 20000) {
        my $text = join ' ', map { 'w' . ($line * $_ * 7919 + $round) % 60013 } 1 .. 8;
        push @{ $index{$_} }, { line => $line } for split / /, $text;
    }
    $total += length join "\n", map { "$_ " . @{ $index{$_} } } sort keys %index;
}
print "$total\n";
