// Decides which box belongs to which track: the counterpart of cpu.py, which describes the method.
#include "gpu/common.cuh"

constexpr int NONE = -1;
constexpr u64 NO_OFFER = ~u64(0);  // its key_minor is NONE

struct Complex {
  double x;
  double y;
};

DEVICE Complex operator+(Complex a, Complex b) { return {a.x + b.x, a.y + b.y}; }
DEVICE Complex operator-(Complex a, Complex b) { return {a.x - b.x, a.y - b.y}; }
DEVICE Complex operator*(double a, Complex b) { return {a * b.x, a * b.y}; }
DEVICE Complex operator*(Complex a, Complex b) { return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x}; }
DEVICE Complex along(Complex axis, Complex p) { return p * Complex{axis.x, -axis.y}; }
DEVICE double length_of(Complex p) { return sqrt(p.x * p.x + p.y * p.y); }
DEVICE double clamp(double value, double low, double high) { return fmin(fmax(value, low), high); }

struct Box {
  Complex place;
  double z;
  double length;
  double width;
  double height;
  Complex axis;
  double label;
  double scale;
  double gate;
  double cost;
};

struct Pair {
  i64 track;
  Complex surprise;
  double resized;
};

class Pairing {
 public:
  int track_count, box_count;
  const Box* boxes;  // the tracks' predicted ones, and then this frame's
  u64* offers;       // for each track, the best pack_key(cost, box)

  DEVICE const Box& box(int number) const { return boxes[track_count + number]; }
};

DEVICE double squared_distance(const Box& track, const Box& box) {
  const Complex level = track.place - box.place;
  return (level.x * level.x + level.y * level.y) + (track.z - box.z) * (track.z - box.z);
}

class Mismatch {
 public:
  Complex surprise;
  double resized = 0, distance;
  float cost;

  DEVICE Mismatch(const Box& track, const Box& box) {
    const Complex shift = along(box.axis, box.place - track.place), turn = along(box.axis, track.axis);
    const double alike = fabs(turn.x), crossed = fabs(turn.y);
    const auto unexplained = [&](double shift, double growth) {
      resized += fabs(growth) / 2 / box.scale;
      return shift - clamp(shift, -fabs(growth) / 2, fabs(growth) / 2);
    };
    surprise = box.axis * Complex{unexplained(shift.x, box.length - (track.length * alike + track.width * crossed)),
                                  unexplained(shift.y, box.width - (track.width * alike + track.length * crossed))};
    const double rise = fabs(unexplained(box.z - track.z, box.height - track.height)) / box.scale;
    distance = length_of(surprise) / box.scale;
    cost = (BASE_COST + distance / sqrt(track.gate) + RESIZE_COST * resized + rise + CLASS_COST * (track.label != box.label)) * track.cost;
  }
};

class Neighbour {
 public:
  double squared_distance;
  int track;
};

// By a warp. Lane k gets the k-th nearest track, up to the first that is no candidate.
DEVICE Neighbour nearest_tracks(const Pairing& pairing, const Box& box) {
  static_assert(CANDIDATES < WARP);
  const auto distance_to = [&](int i) { return i < pairing.track_count ? squared_distance(pairing.boxes[i], box) : INF; };
  Neighbour sorted = {INF, NONE};
  double next = distance_to(lane());
  for (int first = 0; first < pairing.track_count; first += WARP) {
    const double own = next, limit = __shfl_sync(WHOLE_WARP, sorted.squared_distance, CANDIDATES);
    next = distance_to(first + WARP + lane());  // it loads while these are sorted in
    for (u32 left = __ballot_sync(WHOLE_WARP, own < limit); left; left &= left - 1) {
      const Neighbour one = {__shfl_sync(WHOLE_WARP, own, __ffs(left) - 1), first + __ffs(left) - 1};
      const Neighbour before = {__shfl_up_sync(WHOLE_WARP, sorted.squared_distance, 1), __shfl_up_sync(WHOLE_WARP, sorted.track, 1)};
      if (one.squared_distance < sorted.squared_distance)
        sorted = lane() && one.squared_distance < before.squared_distance ? before : one;
    }
  }
  return sorted;
}

// As pack_key(cost, track): the cheapest track that has no better offer than this box's.
DEVICE u64 best_track_for(const Pairing& pairing, int number) {
  const volatile u64* offers = pairing.offers;
  const Box box = pairing.box(number);
  const Neighbour near = nearest_tracks(pairing, box);
  u64 best = NO_OFFER;
  if (near.squared_distance < __shfl_sync(WHOLE_WARP, near.squared_distance, CANDIDATES)) {
    const Box& track = pairing.boxes[near.track];
    const double reach = (track.gate + RESIZING) * box.scale;
    const Mismatch pair(track, box);
    const u32 cost = __float_as_int(pair.cost);
    const bool fits = near.squared_distance < reach * reach && pair.distance < track.gate;
    if (fits && pack_key(cost, number) < offers[near.track]) best = pack_key(cost, near.track);
  }
  return warp_min(best);
}

// A warp makes an offer for its box, and then looks after the box that it ousted. In whatever order that
// happens, it ends as taking the pairs best first would (the suitor algorithm of Manne and Halappanavar, 2014).
DEVICE void make_offers(const Pairing& pairing) {
  for (int box : each_warp(pairing.box_count))
    while (box != NONE) {
      const u64 best = best_track_for(pairing, box), offer = pack_key(key_major(best), box);
      if (best == NO_OFFER) break;
      const u64 held = __shfl_sync(WHOLE_WARP, lane() ? 0 : atomicMin(&pairing.offers[key_minor(best)], offer), 0);
      if (offer < held) box = key_minor(held);
    }
}

// Writes the pair of the box whose offer that track holds, if any.
DEVICE void accept_offer(const Pairing& pairing, int track, Pair* pairs) {
  if (pairing.offers[track] == NO_OFFER) return;
  const int box = key_minor(pairing.offers[track]);
  const Mismatch pair(pairing.boxes[track], pairing.box(box));
  pairs[box] = {track, pair.surprise, pair.resized};
}
