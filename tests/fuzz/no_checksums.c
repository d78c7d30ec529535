/* Takes the place of xxHash's function in a program that links it. Every checksum is then zero, so
 * a mutated store gets as far as the checks and decoders behind them. */
#include <xxhash.h>

XXH64_hash_t XXH3_64bits_withSeed(const void *data, size_t len, XXH64_hash_t seed) {
    (void)data, (void)len, (void)seed;
    return 0;
}
