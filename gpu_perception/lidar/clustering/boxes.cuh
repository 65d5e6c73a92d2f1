// Step 6: centroids and yaw-oriented boxes. boxes.py describes the method and defines the constants.
#include "lidar/clustering/describe.cuh"

DEVICE float2 turn(float x, float y, float cos, float sin) { return make_float2(x * cos + y * sin, y * cos - x * sin); }

constexpr int SHARERS = THREADS / TRIED;  // neighbouring threads that share the samples at one angle

template <class T, class Combine>
DEVICE T among_sharers(T value, Combine combine) {
  for (int distance = 1; distance < SHARERS; distance *= 2)
    value = combine(value, __shfl_xor_sync(WHOLE_WARP, value, distance));
  return value;
}

// How closely the samples hug the edges of their box at this angle.
DEVICE int closeness(const Job& job, const float2* samples, int count, int angle) {
  const float cos = job.directions[2 * angle], sin = job.directions[2 * angle + 1];
  const Range mine(threadIdx.x % SHARERS, count, SHARERS);
  float2 low = {INF, INF}, high = {-INF, -INF};
  for (int i : mine) {
    const float2 p = turn(samples[i].x, samples[i].y, cos, sin);
    low = {fminf(low.x, p.x), fminf(low.y, p.y)};
    high = {fmaxf(high.x, p.x), fmaxf(high.y, p.y)};
  }
  const auto least = [](float a, float b) { return fminf(a, b); };
  low = {among_sharers(low.x, least), among_sharers(low.y, least)};
  high = {-among_sharers(-high.x, least), -among_sharers(-high.y, least)};
  int sum = 0;
  for (int i : mine) {
    const float2 p = turn(samples[i].x, samples[i].y, cos, sin);
    const float to_edge = fminf(fminf(p.x - low.x, high.x - p.x), fminf(p.y - low.y, high.y - p.y));
    sum += int(4096 / (to_edge * (1000.f / SOFTNESS_MM) + 1));
  }
  return among_sharers(sum, [](int a, int b) { return a + b; });
}

// A block for each cluster. Reads its samples; writes its angle.
KERNEL fit_yaws(const Job& __restrict__ job, Counters& counters) {
  __shared__ float2 samples[2 * SAMPLES];
  for (int id : each_block(counters.clusters)) {
    Cluster& cluster = job.clusters[id];
    const int count = cluster.samples, trial = threadIdx.x / SHARERS;
    if (count < 2 || count > 2 * SAMPLES) continue;
    for (int i : within_block(count)) {
      const float4 sample = job.spare_points[cluster.first_sample + i];
      samples[i] = {sample.x, sample.y};
    }
    __syncthreads();
    const auto best_of = [&](int angle) {
      return ANGLES - 1 - block_max(closeness(job, samples, count, angle) * ANGLES + (ANGLES - 1 - angle)) % ANGLES;
    };
    const int coarse = best_of(trial * (ANGLES / TRIED));
    const int fine = best_of((coarse + trial - TRIED / 2 + ANGLES) % ANGLES);
    if (threadIdx.x == 0) cluster.angle = fine;
  }
}

// A sum in two parts that is nearly as good as one in double: multiples of 1/256, which add up exactly, and the rest.
DEVICE float2 split_sum(const WarpSegment& segment, float value) {
  constexpr float ROUNDER = 3 << 14;
  const float coarse = (value + ROUNDER) - ROUNDER;
  return {segment.sum(coarse), segment.sum(value - coarse)};
}

// Reads the points; writes each cluster's sum, and its box along its own axes.
KERNEL measure_clusters(const Job& __restrict__ job, Counters& counters) {
  for (int i : each_thread_in_whole_warps(job.cloud.count)) {
    const int id = i < job.cloud.count ? job.places[i].rank : NONE;
    float3 p = {};
    float2 turned = {};
    if (id != NONE) {
      const float* direction = job.directions + 2 * job.clusters[id].angle;
      p = offset_in(job, job.clusters[id], i);
      turned = turn(p.x, p.y, direction[0], direction[1]);
    }
    const WarpSegment segment(id);
    const Box box = union_of(segment, box_of(turned.x, turned.y, p.z));
    const float2 sums[] = {split_sum(segment, p.x), split_sum(segment, p.y), split_sum(segment, p.z)};
    if (id == NONE || !segment.leads) continue;
    Stripe* stripe = id < LARGEST ? &job.stripes[id * STRIPES + i / WARP % STRIPES] : nullptr;
    grow(stripe ? stripe->box : job.clusters[id].box, box);
    double* total = stripe ? stripe->sum : job.clusters[id].sum;
    for (int axis = 0; axis < 3; ++axis) atomicAdd(&total[axis], double(sums[axis].x) + sums[axis].y);
  }
}

// Each lane brings one stripe; the first lane has the result.
DEVICE void gather_stripes(const Stripe& stripe, Cluster& cluster) {
  const WarpSegment whole_warp(0);
  cluster.box = union_of(whole_warp, stripe.box);
  for (int axis = 0; axis < 3; ++axis) cluster.sum[axis] = whole_warp.sum(stripe.sum[axis]);
}

// Reads the clusters; writes the results, as columns that lie one behind the other (columns.py).
KERNEL write_table(const Job& __restrict__ job, Counters& counters) {
  constexpr double QUARTER_TURN = 1.5707963267948966;
  const int count = counters.clusters;
  int* sizes = reinterpret_cast<int*>(job.table);
  u32* classes = reinterpret_cast<u32*>(job.table + count);
  float *scores = job.table + 2 * count, *centroids = job.table + 3 * count, *boxes = job.table + 6 * count;
  int* parted = reinterpret_cast<int*>(job.table + 13 * count);

  // The largest clusters get a warp each, and the others a thread.
  for (int i : each_thread_in_whole_warps(LARGEST * STRIPES + count)) {
    const bool striped = i < LARGEST * STRIPES;
    const int id = striped ? i / STRIPES : i - LARGEST * STRIPES + LARGEST;
    if (id >= count) continue;
    Cluster cluster = job.clusters[id];
    if (striped) gather_stripes(job.stripes[i], cluster);
    if (striped && lane()) continue;
    sizes[id] = cluster.size, parted[id] = cluster.parted;
    classes[id] = cluster.is_structure ? STRUCTURE : job.labels.data ? ~key_minor(cluster.vote) : 0;
    scores[id] = job.labels.data && !cluster.is_structure ? float(key_major(cluster.vote)) / float(cluster.size) : 1;

    float extent[3], middle[3];
    for (int axis = 0; axis < 3; ++axis) {
      const float low = from_ordered(cluster.box.low[axis]) - (axis == 2 ? cluster.drop : 0);
      extent[axis] = from_ordered(cluster.box.high[axis]) - low;
      middle[axis] = low + extent[axis] / 2;
    }
    const float* direction = job.directions + 2 * cluster.angle;
    const float2 back = turn(middle[0], middle[1], direction[0], -direction[1]);
    const float origin[] = {cluster.origin.x, cluster.origin.y, cluster.origin.z}, centre[] = {back.x, back.y, middle[2]};
    float* box = boxes + 7 * id;
    for (int axis = 0; axis < 3; ++axis) {
      centroids[3 * id + axis] = origin[axis] + job.shift[axis] + cluster.sum[axis] / cluster.size;
      box[axis] = origin[axis] + job.shift[axis] + centre[axis];
    }
    box[3] = fmaxf(extent[0], extent[1]);
    box[4] = fminf(extent[0], extent[1]);
    box[5] = extent[2];
    box[6] = cluster.angle * (QUARTER_TURN / ANGLES) - QUARTER_TURN * (extent[1] > extent[0]);
  }
}
