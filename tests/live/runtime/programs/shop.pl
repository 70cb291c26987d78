# usage: shop.pl SCENE... Tests find a line by the comment at its end.
use v5.32;
use warnings;
use experimental 'signatures';
use Digest::MD5 ();
use List::Util ();
use POSIX ();
use Time::HiRes qw(clock_gettime CLOCK_MONOTONIC CLOCK_THREAD_CPUTIME_ID);

sub now_ns { int 1e9 * clock_gettime(CLOCK_MONOTONIC) }
sub cpu_s { clock_gettime(CLOCK_THREAD_CPUTIME_ID) }

sub spin ($seconds = 0.1) {
    my ($end, $sum) = (cpu_s() + $seconds, 0);
    while (cpu_s() < $end) { $sum += $_ for 1 .. 2000 }
}

# Until the daemon has recognised the interpreter.
sub warm_up { spin(0.05); select undef, undef, undef, 0.2 }

BEGIN { warm_up() if grep { $_ eq 'begin' } @ARGV }
BEGIN { spin() if grep { $_ eq 'begin' } @ARGV }    # @begin
sub begin { }

package Shop {
    sub compute {
        main::spin(0.05);    # @compute
    }

    sub wait {
        select undef, undef, undef, 0.05;    # @wait
    }
}

sub halves {
    my %clocks;
    for (1 .. 6) {
        my $start = now_ns();
        Shop::compute();    # @call_compute
        my $middle = now_ns();
        Shop::wait();    # @call_wait
        $clocks{compute} += $middle - $start;
        $clocks{wait} += now_ns() - $middle;
    }
    say "$_ $clocks{$_}" for keys %clocks;
}

sub hung {
    syswrite STDOUT, "\n";
    my $line = <STDIN>;    # @hung
}

sub brief { spin(0.2 - cpu_s()) }

sub make_closure ($seconds) {
    return sub { spin($seconds) };    # @closure
}

sub closures {
    my $closure = make_closure(0.1);
    my $other = sub { spin() };    # @other
    my sub lexical { spin() }      # @lexical
    $closure->();                  # @call_closure
    $other->();                    # @call_other
    lexical();                     # @call_lexical
}

sub landing { spin() }    # @landing
sub leaping { goto &landing }
sub gotos { leaping() }    # @goto

sub xs {
    my ($text, $end) = ('x' x 1e6, cpu_s() + 0.1);
    Digest::MD5::md5($text) while cpu_s() < $end;    # @md5
}

sub callbacks {
    List::Util::first(sub { spin() }, 1);    # @first
}

sub by_size { spin(); 0 }    # @by_size
sub sorts { my @sorted = sort by_size 1, 2 }    # @sort

sub evals {
    eval { eval 'spin(); 1' or die };    # @eval
}

sub opcodes {
    my ($text, $end) = ('ab ' x 20_000, cpu_s() + 0.1);
    $text =~ /^(?:\w+\s)+\d/ while cpu_s() < $end;    # @match
    $end += 0.1;
    $text =~ s/\w(\s)/b /g while cpu_s() < $end;    # @subst
    open my $slow, '-|', 'sleep 0.1; echo' or die;
    my $line = <$slow>;    # @readline
}

sub in_child { spin(); POSIX::_exit(0) }
sub forks { waitpid fork || in_child(), 0 }    # @fork

sub in_thread { spin() }    # @thread

sub threads {
    require threads;
    'threads'->create(\&in_thread)->join;
}

# Each sub is freed before the next is made, in the same memory. For that the heap's holes are filled
# first, or malloc would go through them in turn, and the loop keeps nothing that it allocates.
sub reuse {
    require B;
    my ($addresses, @fillers) = ("\0" x 400);
    $#fillers = 5_000;
    $fillers[$_] = 'x' x 200 for 0 .. $#fillers;
    for my $number (100 .. 199) {
        eval "sub made_$number { select undef, undef, undef, 0.003 }";
        my $made = main->can("made_$number");
        vec($addresses, $number - 100, 32) = ${ B::svref_2object($made)->START };   # its statement's
        $made->();
        undef &$made;
        delete $main::{"made_$number"};
    }
    my %distinct = map { $_ => 1 } unpack 'N100', $addresses;
    say 'addresses ', scalar %distinct;
}

# Each takes about a quarter as long as the one before, however often it is called.
sub rank_1 { my $sum; $sum += $_ for 1 .. 500_000 }
sub rank_2 { my %seen; $seen{ $_ % 100 }++ for 1 .. 1_000 }
sub rank_3 { my $text = ''; $text .= $_ for 1 .. 20_000 }
sub rank_4 { my $sum; $sum += sqrt for 1 .. 500 }

sub ranking {
    for (1 .. 40) {
        rank_3();
        rank_1();
        rank_4() for 1 .. 10;
        rank_2() for 1 .. 45;
    }
}

for my $scene (@ARGV) {
    main->can($scene)->();    # @scene
}
