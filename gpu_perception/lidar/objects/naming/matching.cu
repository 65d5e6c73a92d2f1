// Finds the cluster for each detection. namer.py has the method, and cpu.py the same steps.
#include "frames/cloud.cuh"
#include "lidar/objects/naming/lens.cuh"

constexpr int NONE = -1;

struct Picture {
  float matrix[12];
  Lens lens;
  float lag;
  int upright_axis;
  int first_detection;
  int end_detection;
};

struct Limits {
  float lowest;
  float usual;
  float highest;
  float widest;
  float longest;
  float fills;
};

struct Detection {
  float box[4];
  Limits limits;
};

// A cluster's visible points in one picture. The corners are ordered().
struct Outline {
  int count;
  int low[2];
  int high[2];
};

// Those of them in one detection's box.
struct Pair {
  int count;
  int depth;  // the least, ordered()
};

struct Match {
  int cluster;
  float weight;
  int host;
  float host_depth;
};

struct Job {
  const float* xyz;
  const int* cluster_of;
  Column heights;
  int point_count;
  int cluster_count;
  int picture_count;
  int detection_count;
  const Picture* pictures;
  const Detection* detections;
  const int* sizes;
  const float* boxes;
  const float* velocities;

  u64* nearest;  // for each cell of each picture, the least pack_key(depth, cluster)
  int* tops;     // ordered()
  Outline* outlines;
  Pair* pairs;

  Match* matches;
  float* visible;
};

struct Counters {
  int unused;  // every Program has some
};

DEVICE int cluster_of_point(const Job& job, int point) {
  return point < job.point_count && job.cluster_of[point] < job.cluster_count ? job.cluster_of[point] : NONE;
}

// Where the point was when the picture was taken.
DEVICE Pixel pixel_of(const Job& job, const Picture& picture, int point, int cluster) {
  if (cluster == NONE) return {};
  const float x = job.xyz[point] - job.velocities[2 * cluster] * picture.lag;
  const float y = job.xyz[job.point_count + point] - job.velocities[2 * cluster + 1] * picture.lag;
  const float z = job.xyz[2 * job.point_count + point];
  const auto row = [&](const float* r) { return ((r[0] * x + r[1] * y) + r[2] * z) + r[3]; };
  return project(picture.lens, {row(picture.matrix), row(picture.matrix + 4), row(picture.matrix + 8)});
}

DEVICE u64& cell_of(const Job& job, int picture, const Pixel& pixel) {
  const float cell = job.pictures[picture].lens.cell;
  return job.nearest[(picture * CELLS + int(pixel.v / cell)) * CELLS + int(pixel.u / cell)];
}

// Empties all that the next kernels add to.
KERNEL clear_scratch(const Job& __restrict__ job, Counters& counters) {
  const int least = ordered(-INF), greatest = ordered(INF);
  for (int i : each_thread(job.picture_count * CELLS * CELLS)) job.nearest[i] = ~0ull;
  for (int i : each_thread(job.cluster_count)) job.tops[i] = least;
  for (int i : each_thread(job.picture_count * job.cluster_count)) job.outlines[i] = {0, {greatest, greatest}, {least, least}};
  for (int i : each_thread(job.detection_count * job.cluster_count)) job.pairs[i] = {0, greatest};
}

// Reads the points; writes each picture's depth buffer, and each cluster's top.
KERNEL find_nearest(const Job& __restrict__ job, Counters& counters) {
  for (int i : each_thread_in_whole_warps(job.point_count)) {
    const int cluster = cluster_of_point(job, i);
    const WarpSegment segment(cluster);
    const float height = cluster != NONE && job.heights.data ? read_float(job.heights, i) : -INF;
    const int top = segment.greatest(ordered(fmaxf(height, -INF)));
    if (cluster == NONE) continue;
    if (segment.leads) atomicMax(&job.tops[cluster], top);
    for (int picture = 0; picture < job.picture_count; ++picture) {
      const Pixel pixel = pixel_of(job, job.pictures[picture], i, cluster);
      if (pixel.seen) atomicMin(&cell_of(job, picture, pixel), pack_key(__float_as_int(pixel.depth), cluster));
    }
  }
}

DEVICE bool is_visible(const Job& job, int picture, const Pixel& pixel, int cluster) {
  if (!pixel.seen) return false;
  const u64 nearest = cell_of(job, picture, pixel);
  return key_minor(nearest) == cluster || pixel.depth < __int_as_float(key_major(nearest)) + HIDDEN_BEYOND;
}

// The whole warp calls this and the next, with NONE in the lanes that have no visible point.
DEVICE void add_to_outline(const Job& job, int picture, const WarpSegment& segment, const Pixel& pixel, int cluster) {
  for (int axis = 0; axis < 2; ++axis) {
    const int at = ordered(axis ? pixel.v : pixel.u), low = segment.least(at), high = segment.greatest(at);
    if (cluster == NONE || !segment.leads) continue;
    Outline& outline = job.outlines[picture * job.cluster_count + cluster];
    atomicMin(&outline.low[axis], low), atomicMax(&outline.high[axis], high);
    if (axis) atomicAdd(&outline.count, segment.length);
  }
}

DEVICE void add_to_pair(const Job& job, int detection, const WarpSegment& segment, const Pixel& pixel, int cluster) {
  const float* box = job.detections[detection].box;
  const bool inside = cluster != NONE && pixel.u >= box[0] && pixel.u <= box[2] && pixel.v >= box[1] && pixel.v <= box[3];
  if (!__any_sync(WHOLE_WARP, inside)) return;
  const int count = segment.sum<int>(inside), depth = segment.least(ordered(inside ? pixel.depth : INF));
  if (!segment.leads || !count) return;
  Pair& pair = job.pairs[detection * job.cluster_count + cluster];
  atomicAdd(&pair.count, count), atomicMin(&pair.depth, depth);
}

// Reads the points and the depth buffers; writes the outlines and the pairs.
KERNEL measure_clusters(const Job& __restrict__ job, Counters& counters) {
  for (int i : each_thread_in_whole_warps(job.point_count)) {
    const int own = cluster_of_point(job, i);
    for (int number = 0; number < job.picture_count; ++number) {
      const Picture& picture = job.pictures[number];
      const Pixel pixel = pixel_of(job, picture, i, own);
      const int cluster = is_visible(job, number, pixel, own) ? own : NONE;
      if (__all_sync(WHOLE_WARP, cluster == NONE)) continue;
      const WarpSegment segment(cluster);
      add_to_outline(job, number, segment, pixel, cluster);
      for (int detection = picture.first_detection; detection < picture.end_detection; ++detection)
        add_to_pair(job, detection, segment, pixel, cluster);
    }
  }
}

DEVICE float ramp(float value, float zero_at, float one_at) { return clamp((value - zero_at) / (one_at - zero_at), 0.f, 1.f); }

DEVICE float iou(const Outline& outline, const Lens& lens, const float* box) {
  float shared = 1, area = 1;
  for (int axis = 0; axis < 2; ++axis) {
    const float margin = lens.focal[axis] * OUTLINE_MARGIN;
    const float low = from_ordered(outline.low[axis]) - margin, high = from_ordered(outline.high[axis]) + margin;
    shared *= fmaxf(fminf(high, box[2 + axis]) - fmaxf(low, box[axis]), 0), area *= high - low;
  }
  return shared / (area + (box[2] - box[0]) * (box[3] - box[1]) - shared);
}

// `implied` is the detection's height at the cluster's depth.
DEVICE float plausibility(const Job& job, const Limits& limits, int cluster, float implied, float depth) {
  const float *box = job.boxes + 7 * cluster, measured = from_ordered(job.tops[cluster]);
  const float top = measured > -INF ? measured : box[5], tallest = fmaxf(top, implied);
  return ramp(depth < CROPPED_WITHIN ? tallest : top, limits.lowest, limits.usual) *
         ramp(tallest, limits.highest * OVERSIZE, limits.highest) *
         ramp(box[3], limits.longest * OVERSIZE, limits.longest) * ramp(box[4], limits.widest * OVERWIDTH, limits.widest);
}

// The cluster with the highest rank above 0, the first among equals, and a number that goes with it.
class Best {
 public:
  DEVICE void offer(u32 rank, int cluster, float number) {
    if (rank && pack_key(rank, ~cluster) > key) key = pack_key(rank, ~cluster), value = number;
  }
  DEVICE void write_for_warp(int& cluster, float& number) const {
    const u64 best = warp_max(key);
    if (best ? key == best : lane() == 0) cluster = ~key_minor(key), number = value;
  }

 private:
  u64 key = 0;
  float value = 0;
};

// By one warp.
DEVICE void choose_cluster(const Job& job, int number, int detection) {
  const Picture& picture = job.pictures[number];
  const auto& [box, limits] = job.detections[detection];
  const float height = height_at_a_metre(picture.lens, box, picture.upright_axis);
  Best best, host;
  for (int cluster = lane(); cluster < job.cluster_count; cluster += WARP) {
    const Pair pair = job.pairs[detection * job.cluster_count + cluster];
    if (pair.count < FEWEST_POINTS) continue;
    const Outline outline = job.outlines[number * job.cluster_count + cluster];
    const float overlap = iou(outline, picture.lens, box), share = float(pair.count) / float(outline.count);
    const float depth = from_ordered(pair.depth), implied = height * depth;
    const float weight = ramp(overlap / limits.fills, LEAST_OVERLAP, GOOD_OVERLAP) *
                         ramp(share / limits.fills, LEAST_SHARE, GOOD_SHARE) * plausibility(job, limits, cluster, implied, depth);
    if (weight > 0) best.offer(__float_as_int(weight * (overlap * share)), cluster, weight);
    if (implied > limits.usual * SHORTEST_IN_CROWD && implied < limits.highest * TALLEST_IN_CROWD)
      host.offer(pair.count, cluster, depth);
  }
  Match& match = job.matches[detection];
  best.write_for_warp(match.cluster, match.weight);
  host.write_for_warp(match.host, match.host_depth);
}

// Reads the outlines and the pairs; writes the results.
KERNEL choose_clusters(const Job& __restrict__ job, Counters& counters) {
  for (int detection : each_warp(job.detection_count)) {
    int picture = 0;
    while (detection >= job.pictures[picture].end_detection) ++picture;
    choose_cluster(job, picture, detection);
  }
  for (int cluster : each_thread(job.cluster_count)) {
    int most = 0;
    for (int picture = 0; picture < job.picture_count; ++picture)
      most = max(most, job.outlines[picture * job.cluster_count + cluster].count);
    job.visible[cluster] = float(most) / float(job.sizes[cluster]);
  }
}
