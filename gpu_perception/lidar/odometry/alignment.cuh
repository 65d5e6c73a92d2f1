// Aligns a scan's patches with the keyframes': the counterpart of cpu.py, which describes the method.
#include "lidar/odometry/algebra.cuh"

constexpr u64 UNMATCHED = ~0ull;
constexpr int GROUP = 8, STRETCH = 512;  // a warp compares so many of the scan's patches with so many of the map's

DEVICE Patch deskewed(Patch patch, const Twist& sweep) {
  patch.centre = patch.centre + patch.time * (sweep.shift + cross(sweep.turn, patch.centre));
  patch.normal = patch.normal + patch.time * cross(sweep.turn, patch.normal);
  return patch;
}

// Reads the slots; writes the deskewed scan and, if it has changed, the map.
KERNEL start_alignment(const Job& job, Counters& counters) {
  const Slot scan = job.slots[job.slot];
  if (blockIdx.x == 0 && threadIdx.x == 0) counters.scan = scan, counters.pose = job.guess, counters.moved = INF;
  for (int i : each_thread(scan.size)) {
    job.scan[i] = deskewed(job.patches[job.slot * MOST_PATCHES + i], job.sweep);
    job.nearest[i] = UNMATCHED;
  }
  for (int i : each_thread(job.map_has_changed ? job.map_size : 0)) {
    const Keyframe* own = job.keyframes + job.keyframe_count - 1;
    while (own->start > i) --own;
    const Patch patch = deskewed(job.patches[own->slot * MOST_PATCHES + i - own->start], own->sweep);
    job.map[i] = {move(own->pose, patch.centre), patch.variance, turn(own->pose, patch.normal)};
  }
}

DEVICE bool needs_matching(const Counters& counters) { return counters.moved > REMATCH * counters.scan.cell; }

// Reads the scan and the map; writes each patch's nearest, if the scan has moved enough. Both are small.
KERNEL match_patches(const Job& job, Counters& counters) {
  if (!job.map_size || !needs_matching(counters)) return;
  const int size = counters.scan.size, groups = divide_up(size, GROUP);
  const float weight = NORMAL_WEIGHT * job.slots[job.keyframes[job.keyframe_count - 1].slot].cell;
  const Pose pose = counters.pose;
  for (int item : each_warp(groups * divide_up(job.map_size, STRETCH))) {
    const int first = item % groups * GROUP, start = item / groups * STRETCH;
    float3 centres[GROUP], normals[GROUP];
    float least[GROUP];
    int nearest[GROUP] = {};
    for (int k = 0; k < GROUP; ++k) {
      const Patch& own = job.scan[min(first + k, size - 1)];
      centres[k] = move(pose, own.centre), normals[k] = weight * turn(pose, own.normal), least[k] = INF;
    }
    for (int i : Range(start + lane(), min(start + STRETCH, job.map_size), WARP)) {
      const float3 centre = job.map[i].centre, normal = weight * job.map[i].normal;
      for (int k = 0; k < GROUP; ++k) {
        const float3 a = centre - centres[k], b = normal - normals[k];
        const float distance = fmaf(a.x, a.x, fmaf(a.y, a.y, fmaf(a.z, a.z, fmaf(b.x, b.x, fmaf(b.y, b.y, b.z * b.z)))));
        if (distance < least[k]) least[k] = distance, nearest[k] = i;
      }
    }
    for (int k = 0; k < GROUP; ++k) {
      const u64 key = warp_min(pack_key(__float_as_uint(least[k]), nearest[k]));
      if (lane() == 0 && first + k < size) atomicMin(&job.nearest[first + k], key);
    }
  }
}

// In the scan's frame.
class Pair {
 public:
  DEVICE Pair(const Patch& own, const Patch& other, const Pose& pose, float cell) {
    const float3 other_normal = turn_back(pose, other.normal), offset = own.centre - move_back(pose, other.centre);
    normal = 0.5f * (own.normal + other_normal);
    residual = dot(normal, offset);
    variance = square(NOISE * cell) + ROUGHNESS * (own.variance + other.variance);
    are_alike = dot(own.normal, other_normal) > LEAST_COSINE;
    beyond_near = length(offset) - (NEAR * cell + NEAR_SLOPE * length(own.centre));
  }

  float3 normal;
  float residual, variance;

  DEVICE float fit(float reach) const {
    if (!are_alike || beyond_near >= 2 * reach) return 0;
    return 1 / square(1 + square(residual) / (square(KERNEL_WIDTH) * (variance + square(reach))));
  }

 private:
  bool are_alike;
  float beyond_near;
};

DEVICE Pair pair_of(const Job& job, const Patch& own, int i, const Pose& pose, float cell) {
  return Pair(own, job.map[key_minor(job.nearest[i])], pose, cell);
}

DEVICE bool holds(const Body& body, float3 p) {
  return fabsf(dot(body.normal, p - body.centre)) < body.half_depth && length(p - body.centre) < body.radius;
}

// Keeps steps small where nothing holds the scan, and keeps a 2D laser in its plane.
DEVICE float stiffness(float3 axis, float squared_radius, int row, int column) {
  if (row / 3 != column / 3) return 0;
  const float parts[] = {axis.x, axis.y, axis.z};
  const float along = parts[row % 3] * parts[column % 3], unit = row == column;
  return row < 3 ? DAMPING * unit + along : squared_radius * ((DAMPING + dot(axis, axis)) * unit - along);
}

// One Gauss-Newton step, by a whole block. Every thread gets it, and how far it moves the patches.
DEVICE Twist find_step(const Job& job, const Slot& scan, const Pose& pose, float narrowing, float& distance) {
  enum { HESSIAN = 0, GRADIENT = 21, WEIGHTS = 27, SQUARED_RANGES = 28 };
  float sums[29] = {};
#pragma unroll 4
  for (int i : within_block(scan.size)) {
    const Patch own = job.scan[i];
    const Pair pair = pair_of(job, own, i, pose, scan.cell);
    const float reach = narrowing * (job.reach + job.turn * length(cross(own.centre, own.normal)));
    const float weight = holds(job.without, own.centre) ? 0 : pair.fit(reach) / (pair.variance + square(reach));
    const float3 arm = cross(own.centre, pair.normal);
    const float jacobian[] = {pair.normal.x, pair.normal.y, pair.normal.z, arm.x, arm.y, arm.z};
#pragma unroll
    for (int row = 0, k = HESSIAN; row < 6; ++row) {
#pragma unroll
      for (int column = row; column < 6; ++column, ++k) sums[k] = fmaf(weight * jacobian[row], jacobian[column], sums[k]);
      sums[GRADIENT + row] -= weight * jacobian[row] * pair.residual;
    }
    sums[WEIGHTS] += weight;
    sums[SQUARED_RANGES] += dot(own.centre, own.centre);
  }
  block_sums(sums);

  const float squared_radius = sums[SQUARED_RANGES] / scan.size;
  float hessian[6][6], step[6];
#pragma unroll
  for (int row = 0, k = HESSIAN; row < 6; ++row) {
#pragma unroll
    for (int column = row; column < 6; ++column, ++k)
      hessian[row][column] = sums[k] + (sums[WEIGHTS] + 1) * stiffness(scan.axis, squared_radius, row, column);
    step[row] = sums[GRADIENT + row];
  }
  solve(hessian, step);
  const Twist twist = {{step[0], step[1], step[2]}, {step[3], step[4], step[5]}};
  distance = length(twist.shift) + sqrtf(squared_radius) * length(twist.turn);
  return isfinite(distance) ? twist : Twist{};
}

// Reads the pairs; writes the pose after a few more steps. One block.
KERNEL refine_pose(const Job& job, Counters& counters, int first_iteration) {
  const Slot scan = counters.scan;
  if (!job.map_size || !scan.size) return;
  Pose pose = counters.pose;
  float moved = needs_matching(counters) ? 0 : counters.moved;
  for (int iteration = first_iteration; iteration < first_iteration + ITERATIONS_A_MATCH; ++iteration) {
    float distance;
    pose = stepped(pose, find_step(job, scan, pose, powf(NARROWING, iteration), distance));
    moved += distance;
  }
  if (threadIdx.x == 0) counters.pose = pose, counters.moved = moved;
  if (moved > REMATCH * scan.cell && first_iteration + ITERATIONS_A_MATCH < ITERATIONS)
    for (int i : within_block(scan.size)) job.nearest[i] = UNMATCHED;
}

// Reads the pairs; writes the scan's patches and their fits to the host, and sums them up. One block.
KERNEL write_rows(const Job& job, Counters& counters) {
  double moments[5] = {}, triangle[21] = {};
  for (int i : within_block(counters.scan.size)) {
    const Patch own = job.scan[i];
    const float fit = job.map_size ? pair_of(job, own, i, counters.pose, counters.scan.cell).fit(0) : 0;
    const float column[] = {own.centre.x, own.centre.y, own.centre.z, own.normal.x, own.normal.y, own.normal.z, fit};
    for (int row = 0; row < 7; ++row) job.rows[row * MOST_PATCHES + i] = column[row];

    const double x = own.centre.x, y = own.centre.y, z = own.centre.z, nx = own.normal.x, ny = own.normal.y, nz = own.normal.z;
    const double powers[] = {1, x, y, z, x * x + y * y + z * z};
    const double jacobian[] = {nx, ny, nz, y * nz - z * ny, z * nx - x * nz, x * ny - y * nx};
    for (int j = 0; j < 5; ++j) moments[j] += fit * powers[j];
    for (int row = 0, j = 0; row < 6; ++row)
      for (int other = 0; other <= row; ++other) triangle[j++] += fit * jacobian[row] * jacobian[other];
  }
  block_sums(moments);
  block_sums(triangle);
  if (threadIdx.x) return;
  for (int j = 0; j < 5; ++j) counters.moments[j] = moments[j];
  for (int row = 0, j = 0; row < 6; ++row)
    for (int other = 0; other <= row; ++other)
      counters.hessian[6 * row + other] = counters.hessian[6 * other + row] = triangle[j++];
}
