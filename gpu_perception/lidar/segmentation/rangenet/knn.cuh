// The vote of near points. KNN and SEARCH are defines, so that it stays in registers.
#include "lidar/segmentation/rangenet/job.cuh"

// In one load.
DEVICE Pixel fetch(const Pixel* pixel) {
  const int2 bits = __ldg(reinterpret_cast<const int2*>(pixel));
  return {__int_as_float(bits.x), bits.y};
}

// Calls visit(distance, class) for each pixel of the window. It has no branches, so a row's loads go out together.
template <class Visit>
DEVICE void for_each_neighbour(const Job& job, int pixel, float range, Visit visit) {
  const int width = job.projection.width, height = job.projection.height;
  const int left = pixel % width - SEARCH / 2, top = pixel / width - SEARCH / 2;
  const Pixel* pixels = job.pixels;
  const float* weights = job.weights;
#pragma unroll 1  // fetching longer code would take longer than running it
  for (int row = 0; row < SEARCH; ++row)
#pragma unroll
    for (int column = 0; column < SEARCH; ++column) {
      const int x = left + column, y = top + row;
      const Pixel other = u32(x) < width && u32(y) < height ? fetch(pixels + y * width + x) : Pixel{0, 0};
      const bool centre = row == SEARCH / 2 && column == SEARCH / 2;
      visit(centre ? 0 : fabsf(other.range - range) * __ldg(weights + row * SEARCH + column), other.best);
    }
}

// The class that a point's nearest neighbours vote for, or 0 if none of them votes.
DEVICE int vote(const Job& job, int pixel, float range) {
  const float reach = job.reach;
  float distances[KNN];
  int ballots[KNN];
  for (int k = 0; k < KNN; ++k) distances[k] = INF, ballots[k] = 0;
  for_each_neighbour(job, pixel, range, [&](float distance, int ballot) {
    distance = distance <= reach ? distance : INF;
#pragma unroll
    for (int k = KNN - 1; k >= 0; --k) {  // insert it behind its equals
      const int nearer = max(k - 1, 0);
      const bool moves = k > 0 && distance < distances[nearer];
      ballots[k] = moves ? ballots[nearer] : distance < distances[k] ? ballot : ballots[k];
      distances[k] = fminf(distances[k], k > 0 ? fmaxf(distances[nearer], distance) : distance);
    }
  });

  int winner = 0, most = 0;
  for (int ballot : ballots) {
    int votes = 0;
    for (int other : ballots) votes += other == ballot;
    if (ballot > 0 && (votes > most || (votes == most && ballot < winner))) winner = ballot, most = votes;
  }
  return winner;
}

// Called by the whole block, with each point's class. Most points have no voter of another class, so the
// others are handed to the block's first warps, and the rest are spared the ranking.
DEVICE int class_after_vote(const Job& job, int pixel, float range, int own) {
  __shared__ int pixels[THREADS], winners[THREADS];
  __shared__ float ranges[THREADS];
  const float reach = job.reach;
  bool contested = false;
  if (own != NO_CLASS)
    for_each_neighbour(job, pixel, range, [&](float distance, int ballot) {
      contested |= (distance <= reach) & (ballot > 0) & (ballot != own);
    });
  const PrefixSum<int> queue = block_prefix_sum<int>(contested);
  if (contested) pixels[queue.before] = pixel, ranges[queue.before] = range;
  __syncthreads();
  if (threadIdx.x < queue.total) winners[threadIdx.x] = vote(job, pixels[threadIdx.x], ranges[threadIdx.x]);
  __syncthreads();
  return contested && winners[queue.before] ? winners[queue.before] : own;
}
