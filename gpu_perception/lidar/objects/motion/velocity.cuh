// Decides whether an object moves, and filters its velocity: the counterpart of velocity.py.
#include "lidar/objects/motion/job.cuh"

DEVICE double speed_of(const double* velocity) { return hypot(velocity[0], velocity[1]); }

DEVICE float best_lag(double length, double speed) { return fmax(USUAL_LAG, TELLING_SHIFT * length / fmax(speed, 1.)); }

DEVICE double unnoticed_speed(double age) { return 1 / (1 / FIRST_SPEED + age / UNNOTICED); }

DEVICE void update_from_points(const Job& job, History& object, const Measurement& found, double length, int size) {
  const double measured[] = {found.vx, found.vy}, speed = speed_of(measured);
  const bool is_fresh = found.fresh_evidence > 0, is_fast = speed > job.slowest;
  const bool fits = found.lag > 0 && found.misfit < WORST_FIT;
  const bool shows = is_fresh || (found.evidence > 0 && speed * found.lag < UNSEEN_SHIFT);
  if (shows && length > THINNEST) object.evidence_at = job.time;
  const bool is_better = found.misfit < BETTER_FIT * found.misfit_at_rest || (is_fresh && object.moving);
  const bool is_proven = found.contradiction <= found.evidence / 2 && object.evidence_at > job.time - EVIDENCE_LASTS;
  const bool moves = is_fast && fits && is_better && is_proven;
  const bool is_clear =
      found.evidence > CLEAR_EVIDENCE && found.misfit < CLEAR_FIT * found.misfit_at_rest && size >= CLEAR_POINTS;

  const double change = ACCELERATION * (job.time - object.seen_at);
  object.variance = object.belief ? object.variance + change * change : FIRST_SPEED * FIRST_SPEED;
  if (moves || (fits && !is_fast)) {
    const double noise = (SHIFT_NOISE + SHIFT_NOISE_PER_MISFIT * found.misfit) / found.lag;
    const double gain = object.variance / (object.variance + noise * noise);
    for (int axis = 0; axis < 2; ++axis) object.velocity[axis] += gain * (measured[axis] - object.velocity[axis]);
    object.variance *= 1 - gain;
  }

  object.belief = clamp(object.belief + (moves ? 1 + is_clear : -1), 0, MOST_BELIEF);
  const bool convinced = object.belief >= CONVINCED || (object.moving && object.belief > 0);
  object.moving = convinced && speed_of(object.velocity) > job.slowest;
}

// For a cluster that comes without its points.
DEVICE void update_from_box(const Job& job, History& object, const double* velocity) {
  const double deviation = unnoticed_speed(job.time - object.born_at);
  object.velocity[0] = velocity[0], object.velocity[1] = velocity[1], object.variance = deviation * deviation;
  object.moving = speed_of(velocity) > SLOWEST;
}

DEVICE double standard_deviation(const Job& job, const History& object) {
  const double suspected = object.belief ? speed_of(object.velocity) : 0;
  const double if_still = fmax(suspected, unnoticed_speed(job.time - object.born_at));
  return hypot(object.moving ? sqrt(object.variance) : if_still, job.slowest / 2);
}
