/* Samples never overflow their arrays, and rays that do not fit come in the next call. */
#include "support/marching.h"

#include <pthread.h>

enum { RAYS = 1531 };

static test_grid grid;
static host_rays rays;
static rf_march_options options;
static sample_list whole;

static int march_in_one_call(void **state) {
    (void)state;
    grid = open_noisy_grid(lopsided_grid(27, 14, 33, 2), 0.3);
    rays = random_rays(&grid.options.box, RAYS, 3);
    /* Some rays are invalid, and a long row of them gives no samples. */
    for (size_t ray = 50; ray < RAYS; ray += 97)
        memset(rays.direction + 3 * ray, 0, sizeof(float[3]));
    for (size_t ray = 700; ray < 1000; ray++)
        rays.origin[3 * ray] = 1e6F;
    rays.first_number = 99;
    options = steps_of(0.05F);
    options.jitter = true;
    whole = march(&grid, &rays, options);
    return 0;
}

static int free_all(void **state) {
    (void)state;
    free_samples(&whole);
    free_host_rays(&rays);
    rf_grid_close(grid.handle);
    return 0;
}

static size_t rays_that_fit(size_t first, size_t capacity, size_t max_rays) {
    size_t end = first;
    while (end < RAYS && end - first < max_rays &&
           whole.first[end + 1] - whole.first[first] <= capacity)
        end++;
    return end - first;
}

static void assert_pieces_make_the_whole(size_t capacity, size_t max_rays) {
    rf_marcher *marcher = open_marcher(test_device, max_rays);
    rf_rays rest = upload_rays(test_device, &rays);
    sample_list found = {0};
    while (rest.first < RAYS) {
        rf_samples samples = guarded_samples(test_device, capacity, RAYS);
        rf_march_result result = RF_INIT(rf_march_result);
        assert_ok(rf_march(marcher, grid.handle, &rest, &options, &samples, &result, NULL));
        assert_int_equal(result.ray_count, rays_that_fit(rest.first, capacity, max_rays));
        collect_samples(&found, test_device, &samples, rest.first, &result);
        assert_unwritten(test_device, samples.packed_info, 0, rest.first * sizeof(int64_t[2]));
        release_samples(test_device, &samples, RAYS);
        rest.first += result.ray_count;
    }
    assert_same_samples(&found, &whole, 0);
    assert_int_equal(found.invalid_rays, whole.invalid_rays);
    free_samples(&found);
    release_rays(test_device, &rest);
    rf_marcher_close(marcher);
}

TEST(any_capacity_gives_the_same_samples) {
    size_t longest = 0;
    for (size_t ray = 0; ray < RAYS; ray++)
        if (samples_of_ray(&whole, ray) > longest)
            longest = samples_of_ray(&whole, ray);
    const size_t capacities[] = {longest,           1000,
                                 whole.first[256],  whole.first[256] - 1,
                                 whole.first[700],  whole.sample_count - 1,
                                 whole.sample_count};
    for (size_t choice = 0; choice < COUNT_OF(capacities); choice++)
        assert_pieces_make_the_whole(capacities[choice], RAYS);
}

TEST(any_marcher_gives_the_same_samples) {
    static const size_t sizes[] = {1, 31, 256, 257, 1025, 70000};
    for (size_t choice = 0; choice < COUNT_OF(sizes); choice++)
        assert_pieces_make_the_whole(5000, sizes[choice]);
}

TEST(a_ray_that_alone_does_not_fit_is_refused) {
    rf_marcher *marcher = open_marcher(test_device, RAYS);
    rf_rays rest = upload_rays(test_device, &rays);
    while (samples_of_ray(&whole, rest.first) < 10)
        rest.first++;
    const size_t capacities[] = {1, samples_of_ray(&whole, rest.first) - 1};
    for (size_t choice = 0; choice < COUNT_OF(capacities); choice++) {
        rf_samples samples = guarded_samples(test_device, capacities[choice], RAYS);
        rf_march_result result = RF_INIT(rf_march_result);
        assert_status(RF_ERROR_BUDGET,
                      rf_march(marcher, grid.handle, &rest, &options, &samples, &result, NULL));
        release_samples(test_device, &samples, RAYS);
    }
    release_rays(test_device, &rest);
    rf_marcher_close(marcher);
}

TEST(arrays_that_are_left_out_change_nothing) {
    rf_marcher *marcher = open_marcher(test_device, RAYS);
    rf_rays all = upload_rays(test_device, &rays);
    rf_samples every = guarded_samples(test_device, whole.sample_count, RAYS);
    const rf_samples singles[] = {
        {sizeof every, every.capacity, .ray_index = every.ray_index},
        {sizeof every, every.capacity, .t_start = every.t_start},
        {sizeof every, every.capacity, .t_end = every.t_end},
        {sizeof every, every.capacity, .position = every.position},
        {sizeof every, every.capacity, .packed_info = every.packed_info},
    };
    rf_march_result result = RF_INIT(rf_march_result);
    for (size_t choice = 0; choice < COUNT_OF(singles); choice++)
        assert_ok(rf_march(marcher, grid.handle, &all, &options, &singles[choice], &result, NULL));
    sample_list found = {0};
    collect_samples(&found, test_device, &every, 0, &result);
    assert_int_equal(found.ray_count, RAYS);
    assert_same_samples(&found, &whole, 0);
    free_samples(&found);
    release_samples(test_device, &every, RAYS);
    release_rays(test_device, &all);
    rf_marcher_close(marcher);
}

/* On a GPU the offsets of so many rays take more than one round of summing. */
TEST(hundreds_of_thousands_of_rays_in_one_call) {
    enum { MANY = 300007, TAIL = 1000 };
    test_grid coarse = open_noisy_grid(lopsided_grid(3, 4, 3, 1), 0.5);
    host_rays many = random_rays(&coarse.options.box, MANY, 1);
    host_rays tail = {many.origin + 3 * (MANY - TAIL), many.direction + 3 * (MANY - TAIL),
                      .count = TAIL};
    sample_list all = march(&coarse, &many, steps_of(0.4F));
    sample_list last = march(&coarse, &tail, steps_of(0.4F));
    assert_true(last.sample_count > TAIL);
    assert_same_samples(&last, &all, MANY - TAIL);
    free_samples(&all);
    free_samples(&last);
    free_host_rays(&many);
    rf_grid_close(coarse.handle);
}

typedef struct {
    pthread_t thread;
    rf_marcher *marcher;
    rf_rays rays;
    rf_samples samples;
    rf_march_result result;
    rf_status status;
} marching_thread;

static void *march_repeatedly(void *argument) {
    marching_thread *self = argument;
    for (int round = 0; round < 10 && self->status == RF_OK; round++)
        self->status = rf_march(self->marcher, grid.handle, &self->rays, &options, &self->samples,
                                &self->result, NULL);
    return NULL;
}

TEST(threads_may_share_a_grid) {
    static marching_thread threads[3];
    marching_thread *const end = threads + COUNT_OF(threads);
    for (marching_thread *one = threads; one < end; one++)
        *one = (marching_thread){.marcher = open_marcher(test_device, RAYS),
                                 .rays = upload_rays(test_device, &rays),
                                 .samples = guarded_samples(test_device, whole.sample_count, RAYS),
                                 .result = RF_INIT(rf_march_result)};
    for (marching_thread *one = threads; one < end; one++)
        assert_int_equal(pthread_create(&one->thread, NULL, march_repeatedly, one), 0);
    for (marching_thread *one = threads; one < end; one++)
        assert_int_equal(pthread_join(one->thread, NULL), 0);
    for (marching_thread *one = threads; one < end; one++) {
        assert_int_equal(one->status, RF_OK);
        sample_list found = {0};
        collect_samples(&found, test_device, &one->samples, 0, &one->result);
        assert_same_samples(&found, &whole, 0);
        free_samples(&found);
        release_samples(test_device, &one->samples, RAYS);
        release_rays(test_device, &one->rays);
        rf_marcher_close(one->marcher);
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_capacity_gives_the_same_samples),
        cmocka_unit_test(any_marcher_gives_the_same_samples),
        cmocka_unit_test(a_ray_that_alone_does_not_fit_is_refused),
        cmocka_unit_test(arrays_that_are_left_out_change_nothing),
        cmocka_unit_test(hundreds_of_thousands_of_rays_in_one_call),
        cmocka_unit_test(threads_may_share_a_grid),
    };
    begin_suite(argc, argv);
    return cmocka_run_group_tests(tests, march_in_one_call, free_all);
}
