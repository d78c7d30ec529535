/* rayfeed-bench views: times a stream of whole views. */
#ifndef RAYFEED_BENCH_VIEWS_H
#define RAYFEED_BENCH_VIEWS_H

int views_command(int argc, char **argv);

#endif
