// Decides which box belongs to which track: the counterpart of cpu.py, which describes the method.
#include "gpu/common.cuh"

constexpr int NONE = -1;
constexpr u64 NO_OFFER = ~u64(0);  // its key_minor is NONE

struct Box {
  double position[3];
  double size[3];
  double cos;  // of the yaw
  double sin;
  double label;
  double scale;
  double gate;
  double cost;
};

struct Pair {
  i64 track;
  double surprise[2];
  double resized;
};

struct Job {
  int track_count;
  int box_count;
  const double* given;  // on the host, as are the pairs
  Box* boxes;           // the tracks' predicted ones, and then this frame's
  u64* offers;          // for each track, the best pack_key(cost, box)
  Pair* pairs;
};

struct Counters {
  int unused;  // every Program has some
};

DEVICE const Box& box_of(const Job& job, int box) { return job.boxes[job.track_count + box]; }

DEVICE double squared_distance(const Box& track, const Box& box) {
  double offset[3];
  for (int axis = 0; axis < 3; ++axis) offset[axis] = track.position[axis] - box.position[axis];
  return (offset[0] * offset[0] + offset[1] * offset[1]) + offset[2] * offset[2];
}

class Comparison {
 public:
  double surprise[2], resized = 0, distance;
  float cost;

  DEVICE Comparison(const Box& track, const Box& box) {
    const double x = box.position[0] - track.position[0], y = box.position[1] - track.position[1];
    double shift[] = {x * box.cos + y * box.sin, y * box.cos - x * box.sin, box.position[2] - track.position[2]};
    const double alike = fabs(track.cos * box.cos + track.sin * box.sin), crossed = fabs(track.sin * box.cos - track.cos * box.sin);
#pragma unroll
    for (int axis = 0; axis < 3; ++axis) {
      const double before = axis < 2 ? track.size[axis] * alike + track.size[1 - axis] * crossed : track.size[axis];
      const double slack = fabs(box.size[axis] - before) / 2;
      shift[axis] -= fmin(fmax(shift[axis], -slack), slack);
      resized += slack;
    }
    surprise[0] = shift[0] * box.cos - shift[1] * box.sin, surprise[1] = shift[0] * box.sin + shift[1] * box.cos;
    resized /= box.scale;
    distance = sqrt(surprise[0] * surprise[0] + surprise[1] * surprise[1]) / box.scale;
    cost = (BASE_COST + distance + RESIZE_COST * resized + fabs(shift[2]) / box.scale + CLASS_COST * (track.label != box.label)) * track.cost;
  }
};

// Copies the boxes from the host, and empties the offers and the pairs.
KERNEL take_boxes(const Job& __restrict__ job, Counters& counters) {
  double* boxes = reinterpret_cast<double*>(job.boxes);
  for (int i : each_thread((job.track_count + job.box_count) * sizeof(Box) / sizeof(double))) boxes[i] = job.given[i];
  for (int i : each_thread(job.track_count)) job.offers[i] = NO_OFFER;
  for (int i : each_thread(job.box_count)) job.pairs[i] = {NONE};
}

// By a warp: the squared distance to the nearest track that is no candidate. Lane k holds the k-th least.
DEVICE double squared_reach_of(const Job& job, const Box& box) {
  static_assert(CANDIDATES < WARP);
  double sorted = INF;
  for (int first = 0; first < job.track_count; first += WARP) {
    const double own = first + lane() < job.track_count ? squared_distance(job.boxes[first + lane()], box) : INF;
    const double limit = __shfl_sync(WHOLE_WARP, sorted, CANDIDATES);
    for (u32 left = __ballot_sync(WHOLE_WARP, own < limit); left; left &= left - 1) {
      const double value = __shfl_sync(WHOLE_WARP, own, __ffs(left) - 1), before = __shfl_up_sync(WHOLE_WARP, sorted, 1);
      if (value < sorted) sorted = lane() ? fmax(value, before) : value;
    }
  }
  return __shfl_sync(WHOLE_WARP, sorted, CANDIDATES);
}

// As pack_key(cost, track): the cheapest track that has no better offer than this box's.
DEVICE u64 best_track_for(const Job& job, int number) {
  const volatile u64* offers = job.offers;
  const Box box = box_of(job, number);
  const double squared_reach = squared_reach_of(job, box);
  u64 best = NO_OFFER;
  for (int i : Range(lane(), job.track_count, WARP)) {
    const Box& track = job.boxes[i];
    const double reach = (track.gate + RESIZING) * box.scale;
    if (!(squared_distance(track, box) < fmin(reach * reach, squared_reach))) continue;
    const Comparison pair(track, box);
    const u32 cost = __float_as_int(pair.cost);
    if (pair.distance < track.gate && pack_key(cost, number) < offers[i]) best = min(best, pack_key(cost, i));
  }
  return warp_min(best);
}

// A warp makes an offer for its box, and then looks after the box that it ousted. In whatever order that
// happens, it ends as taking the pairs best first would (the suitor algorithm of Manne and Halappanavar, 2014).
KERNEL make_offers(const Job& __restrict__ job, Counters& counters) {
  for (int box : each_warp(job.box_count))
    while (box != NONE) {
      const u64 best = best_track_for(job, box), offer = pack_key(key_major(best), box);
      if (best == NO_OFFER) break;
      const u64 held = __shfl_sync(WHOLE_WARP, lane() ? 0 : atomicMin(&job.offers[key_minor(best)], offer), 0);
      if (offer < held) box = key_minor(held);
    }
}

// Reads the offers; writes the pairs.
KERNEL accept_offers(const Job& __restrict__ job, Counters& counters) {
  for (int i : each_thread(job.track_count)) {
    if (job.offers[i] == NO_OFFER) continue;
    const Comparison pair(job.boxes[i], box_of(job, key_minor(job.offers[i])));
    job.pairs[key_minor(job.offers[i])] = {i, {pair.surprise[0], pair.surprise[1]}, pair.resized};
  }
}
