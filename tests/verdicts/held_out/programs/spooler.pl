# A daemon that takes a file lock for each pass over its spool.
use strict;
use warnings;
use Fcntl qw(:flock);

sub claim_spool {
    open my $lock, '>>', 'spool.lock' or die "spool.lock: $!";
    flock $lock, LOCK_EX or die "flock: $!";
    return $lock;
}

while (1) {
    close claim_spool();
    select undef, undef, undef, 0.05;
}
