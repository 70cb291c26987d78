<?php
// usage: shop.php SCENE... or, under FPM, ?SCENE. Tests find a line by the comment at its end.
const TURN_US = 100000;

function cpu_us() {
    $used = getrusage();
    return ($used['ru_utime.tv_sec'] + $used['ru_stime.tv_sec']) * 1000000 +
        $used['ru_utime.tv_usec'] + $used['ru_stime.tv_usec'];
}

function fibonacci($n) {
    return $n < 2 ? $n : fibonacci($n - 1) + fibonacci($n - 2); // @fibonacci
}

function spin($us = TURN_US) {
    $end = cpu_us() + $us;
    while (cpu_us() < $end) fibonacci(18);
}

class Shop {
    function compute() {
        spin(50000); // @compute
    }

    function pause() {
        usleep(50000); // @wait
    }
}

function halves() {
    $shop = new Shop();
    $computing = $waiting = 0;
    for ($turn = 0; $turn < 6; $turn++) {
        $start = hrtime(true);
        $shop->compute(); // @call_compute
        $middle = hrtime(true);
        $shop->pause(); // @call_wait
        $computing += $middle - $start;
        $waiting += hrtime(true) - $middle;
    }
    echo "compute $computing\nwait $waiting\n";
}

function warm_up() {
    spin(50000);
    usleep(200000);
}

function hung() {
    echo "\n";
    fread(STDIN, 1); // @hung
}

function brief() {
    spin(2 * TURN_US);
}

function größe_λ() {
    spin(); // @unicode
}

function descend($depth) {
    $depth ? descend($depth - 1) : spin();
}

function deep() {
    descend(300);
}

function compare($first, $second) {
    spin(); // @compare
    return 0;
}

function callbacks() {
    $rows = [1, 2];
    usort($rows, 'compare'); // @usort
}

function numbers() {
    spin(); // @generator
    yield 1;
}

function generators() {
    foreach (numbers() as $number) continue; // @resume
}

function in_fiber() {
    spin(); // @fiber
}

function fibers() {
    (new Fiber('in_fiber'))->start();
}

function traced() {
    foreach (debug_backtrace() as $call) echo "{$call['function']} {$call['line']}\n";
    spin();
}

function tracing() {
    traced();
}

function jit() {
    $status = function_exists('opcache_get_status') ? opcache_get_status(false) : false;
    echo 'jit ', (int) ($status['jit']['on'] ?? 0), "\n";
}

// Each request has a function of its own name, in the memory that the last one's had.
function request() {
    $number = (int) $_GET['number'];
    eval("function made_$number() { spin(2000); usleep(1000); }");
    ($number % 2 ? 'odd' : 'even')("made_$number");
}

function even($made) {
    $made();
}

function odd($made) {
    $made();
}

foreach (PHP_SAPI == 'cli' ? array_slice($argv, 1) : ['request'] as $scene) $scene(); // @scene
