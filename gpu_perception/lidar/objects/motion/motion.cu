// How clusters move: the counterpart of cpu.py. It runs behind tracking.cu, on the tracks that that leaves.
#include "lidar/objects/motion/measurement.cuh"
#include "lidar/objects/motion/shapes.cuh"
#include "lidar/objects/motion/velocity.cuh"

// Writes what is to be measured of each object, and empties the scratch buffers.
KERNEL prepare(const Job& __restrict__ job, Counters& counters) {
  for (int i : each_thread(job.now.count)) {
    const Track& track = job.tracks[i];
    const double *own = track.history.velocity, *of_box = track.velocity, length = job.sightings[i].box[3];
    const float lag = best_lag(length, fmax(speed_of(own), speed_of(of_box)));
    job.subjects[i] = {float(length), lag, {float(own[0]), float(own[1]), float(of_box[0]), float(of_box[1])}, track.history.belief > 0};
    job.now.ids[i] = track.id;
  }
  for (int i : each_thread(job.now.free.sensors * PIXELS)) job.nearest[i] = ordered(INF);
  for (int i : each_thread(job.now.free.sensors * LINES)) job.used[i] = false;
  for (int i : each_thread(job.now.count * SAMPLES)) job.winners[i] = 0;
}

// Updates each track's history, and writes its row of the results. The columns lie one behind the other.
KERNEL update_objects(const Job& __restrict__ job, Counters& counters, int has_points) {
  const int count = job.count;
  int* ids = reinterpret_cast<int*>(job.table);
  float *velocities = job.table + count, *ages = job.table + 4 * count, *deviations = job.table + 5 * count;
  float *headings = job.table + 6 * count, *boxes = job.table + 7 * count;
  bool* moving = reinterpret_cast<bool*>(job.table + 14 * count);

  for (int i : each_thread(count)) {
    Track& track = job.tracks[i];
    const Sighting sighting = job.sightings[i];
    Cluster cluster = job.clusters[i];
    History object = track.history;
    if (!object.started) object.started = true, object.born_at = object.seen_at = job.time, object.evidence_at = -INF;
    if (has_points) update_from_points(job, object, job.measurements[i], sighting.box[3], cluster.size);
    else update_from_box(job, object, track.velocity);
    if (job.remember_size) remember_size(job, object, sighting, cluster.box);
    else object.box = {};
    object.seen_at = job.time;
    track.history = object;

    float velocity[3] = {};
    if (object.moving) turn_back(job, object.velocity[0], object.velocity[1], 0, velocity);
    ids[i] = track.id, moving[i] = object.moving;
    ages[i] = job.time - object.born_at, deviations[i] = standard_deviation(job, object);
    headings[i] = object.moving ? atan2f(velocity[1], velocity[0]) : cluster.box[6];
    for (int axis = 0; axis < 3; ++axis) velocities[3 * i + axis] = velocity[axis];
    for (int part = 0; part < 7; ++part) boxes[7 * i + part] = cluster.box[part];
  }
}
