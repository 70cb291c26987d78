# The main thread asks a worker thread about each address in turn, beside five idle threads.
use strict;
use warnings;
use threads;
use Thread::Queue;
use Time::HiRes qw(clock_gettime CLOCK_THREAD_CPUTIME_ID);

my ($requests, $replies, $spare) = map { Thread::Queue->new } 1 .. 3;

sub normalize_address {
    my ($address) = @_;
    my $until = clock_gettime(CLOCK_THREAD_CPUTIME_ID) + 0.03;
    while (clock_gettime(CLOCK_THREAD_CPUTIME_ID) < $until) {
        $address =~ s/(\w+) (\w+)/$2 $1/g for 1 .. 200;
    }
    return $address;
}

sub serve {
    while (defined(my $address = $requests->dequeue)) {
        $replies->enqueue(normalize_address($address));
    }
}

my @threads = (threads->create(\&serve), map { threads->create(sub { $spare->dequeue }) } 1 .. 5);
for my $number (1 .. 60) {
    $requests->enqueue("$number Long Acre West");
    $replies->dequeue;
}
$_->end for $requests, $spare;
$_->join for @threads;
