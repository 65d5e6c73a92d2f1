// Pairs the boxes of a table that is kept on the host.
#include "tracking/pairs.cuh"

struct Job {
  int track_count;
  int box_count;
  const double* given;  // on the host, as are the pairs
  Box* boxes;
  u64* offers;
  Pair* pairs;
};

struct Counters {
  int unused;  // every Program has some
};

DEVICE Pairing pairing_of(const Job& job) { return {job.track_count, job.box_count, job.boxes, job.offers}; }

// Copies the boxes from the host, and empties the offers and the pairs.
KERNEL take_boxes(const Job& __restrict__ job, Counters& counters) {
  double* boxes = reinterpret_cast<double*>(job.boxes);
  for (int i : each_thread((job.track_count + job.box_count) * sizeof(Box) / sizeof(double))) boxes[i] = job.given[i];
  for (int i : each_thread(job.track_count)) job.offers[i] = NO_OFFER;
  for (int i : each_thread(job.box_count)) job.pairs[i] = {NONE};
}

// Reads the boxes; writes the offers.
KERNEL offer_boxes(const Job& __restrict__ job, Counters& counters) { make_offers(pairing_of(job)); }

// Reads the offers; writes the pairs.
KERNEL accept_offers(const Job& __restrict__ job, Counters& counters) {
  for (int i : each_thread(job.track_count)) accept_offer(pairing_of(job), i, job.pairs);
}
