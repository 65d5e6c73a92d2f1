// Step 2, second half: the elected plane is refined and checked.
#include "lidar/segmentation/ground/vote.cuh"

DEVICE int millimetres(float metres) { return __float2int_rn(metres * 1000); }

DEVICE float residual_of(const Sample& sample, const Plane& plane) {
  return sample.z - height_at(plane, sample.x, sample.y);
}

DEVICE bool is_steeper(const Plane& plane, float slope) {
  return plane.slope_x * plane.slope_x + plane.slope_y * plane.slope_y > slope * slope;
}

// Weighted least squares on the voters within a band. The sums are exact, and only the solution needs doubles.
DEVICE Plane refit(const Plane& plane, const Voters& voters, int round) {
  enum { TOTAL, X, Y, Z, XX, XY, YY, XZ, YZ, SUMS };
  i64 sums[SUMS] = {};
  for (const Sample& voter : voters) {
    const float residual = residual_of(voter, plane);
    if (fabsf(residual) > (BAND + BAND_SLOPE * voter.range) / (1 << round)) continue;
    const i64 x = millimetres(voter.x), y = millimetres(voter.y), z = millimetres(residual);
    const i64 terms[SUMS] = {1, x, y, z, x * x, x * y, y * y, x * z, y * z};
    for (int i = 0; i < SUMS; ++i) sums[i] += voter.weight * terms[i];
  }
  block_sums(sums);
  if (!sums[TOTAL]) return plane;

  const double share = 1.0 / sums[TOTAL], damping = DAMPING * 1e6;
  const auto mean = [&](int term) { return sums[term] * share; };
  const double xx = mean(XX) - mean(X) * mean(X) + damping, yy = mean(YY) - mean(Y) * mean(Y) + damping;
  const double xy = mean(XY) - mean(X) * mean(Y);
  const double xz = mean(XZ) - mean(X) * mean(Z), yz = mean(YZ) - mean(Y) * mean(Z);
  const double determinant = xx * yy - xy * xy;
  const double along_x = (xz * yy - yz * xy) / determinant, along_y = (yz * xx - xz * xy) / determinant;
  const double lift = (mean(Z) - along_x * mean(X) - along_y * mean(Y)) * 0.001;
  return {float(plane.slope_x + along_x), float(plane.slope_y + along_y), float(plane.height + lift), 0};
}

// Some plane always wins. Where no ground is in sight, it is a slice through walls and furniture.
// Returns the inliers of a true one, and sets its roughness; else 0.
DEVICE int verify(Plane& plane, const Job& job, const Voters& voters) {
  enum {
    FLAT, UPRIGHT, INLIERS, INLIER_WEIGHT, SPANS, SCATTER, PIERCING, PIERCING_WEIGHT, ANY_WEDGES, DEEP_WEDGES, LONG_WEDGES, SUMS
  };
  int sums[SUMS] = {};
  for (const Sample& voter : voters) {
    sums[FLAT] += voter.weight > 0;
    if (!voter.weight || fabsf(residual_of(voter, plane)) > INLIER + INLIER_SLOPE * voter.range) continue;
    sums[INLIERS] += 1, sums[INLIER_WEIGHT] += voter.weight, sums[SPANS] += millimetres(voter.span);
    sums[SCATTER] += millimetres(fabsf(residual_of(voter, plane)));
  }
#pragma unroll
  for (int first = 0; first < WEDGES * PATCHES; first += THREADS) {
    const Sample upright = job.uprights[first + threadIdx.x];
    const bool pierces = residual_of(upright, plane) < -(PIERCING_DEPTH + PIERCING_SLOPE * upright.range);
    sums[UPRIGHT] += upright.weight > 0;
    sums[PIERCING] += upright.weight > 0 && pierces, sums[PIERCING_WEIGHT] += upright.weight * pierces;
  }
  const WarpSegment wedge(voters.wedge());
  const int in_wedge = wedge.sum(sums[INLIERS]);
  sums[ANY_WEDGES] = wedge.leads && in_wedge > 0;
  sums[DEEP_WEDGES] = wedge.leads && in_wedge >= DEEP_WEDGE;
  sums[LONG_WEDGES] = wedge.leads && in_wedge >= LONG_WEDGE;
  block_sums(sums);

  const int inliers = sums[INLIERS];
  const bool supported = inliers >= FEWEST_INLIERS && (sums[DEEP_WEDGES] >= 2 ? 8 : 2) * inliers >= sums[FLAT];
  const bool pierced = sums[PIERCING] > inliers || 2 * sums[PIERCING_WEIGHT] > sums[INLIER_WEIGHT];
  const bool wide = inliers >= MANY_INLIERS || sums[LONG_WEDGES] >= 2;
  // A level beam draws a plane through the origin on anything, but only once in each direction.
  const bool level_beam = plane.height > -HIGHEST_PLANE &&
                          (2 * sums[DEEP_WEDGES] <= sums[ANY_WEDGES] || 3 * inliers < sums[FLAT] + sums[UPRIGHT]);
  if (!supported || (pierced && !wide) || level_beam || plane.height > HIGHEST_PLANE) return 0;
  const float span = float(sums[SPANS]) / float(1000 * inliers), scatter = float(sums[SCATTER]) / float(1000 * inliers);
  plane.roughness = fmaxf(span * SPAN_FACTOR, scatter * SCATTER_FACTOR);
  return inliers;
}

// One block. Reads the samples and the best tilt; writes the plane that was seen, and the one that counts.
KERNEL fit_plane(const Job& __restrict__ job, Counters& counters) {
  const Voters voters(job);
  Plane seen = elect_plane(job, counters, voters);
  for (int round = 0; round < REFITS; ++round) seen = refit(seen, voters, round);
  const int inliers = is_steeper(seen, (TILTS + 1) * job.tilt_step) ? 0 : verify(seen, job, voters);
  int on_floor = 0;
  for (const Sample& voter : voters)
    on_floor += voter.weight && fabsf(voter.z - job.floor) <= INLIER + BAND_SLOPE * voter.range;
  add_up(counters.on_floor, on_floor);
  if (threadIdx.x) return;

  counters.inliers = inliers;
  if (inliers) counters.seen = seen, counters.seen_level = !is_steeper(seen, FLOOR_TILT);
  const bool same_floor = counters.seen_level && fabsf(seen.height - job.floor) <= FLOOR_TOLERANCE;
  counters.has_plane = inliers || job.floor_is_known;
  counters.plane = job.floor_is_known && !same_floor ? Plane{0, 0, job.floor, inliers ? seen.roughness : 0} : seen;
}
