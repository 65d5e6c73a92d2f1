// A track's filter and its belief that it moves: the counterpart of tracking/table.py and motion.py.
#include "lidar/objects/job.cuh"

struct Limits { double lowest, usual, highest, widest, longest, whole_length, whole_width; };

DEVICE Box predicted(const Track& track, double time) {
  Box box = track.box;
  const double gap = time - track.seen_at, spread = gap * sqrt(track.vv + gap * (ACCELERATION * ACCELERATION + gap * track.aa / 4));
  box.place = box.place + gap * track.velocity;
  box.gate = fmin(GATE + 3 * spread * box.gate, WIDEST_GATE);
  box.cost *= (TRUST + track.misses) / (TRUST + fmin(track.hits, double(TRUST)));
  return box;
}

DEVICE void advance(Track& track, double gap) {
  const double kept = exp(-gap / 2), jerk = JERK * JERK * gap;
  const Complex velocity = track.velocity + gap * track.acceleration;
  const double goes_on = along(track.velocity, velocity).x >= 0;
  track.velocity = goes_on * velocity, track.acceleration = kept * goes_on * track.acceleration;
  track.vv += gap * (2 * track.va + ACCELERATION * ACCELERATION + gap * (track.aa + jerk / 3));
  track.va = kept * (track.va + gap * track.aa) + gap * jerk / 2;
  track.aa = kept * kept * track.aa + jerk;
}

DEVICE void fuse(Track& track, Complex shift, double lag, double noise) {
  const double half_square = lag * lag / 2;
  const double with_velocity = track.vv * lag - track.va * half_square, with_acceleration = track.va * lag - track.aa * half_square;
  const Complex surprise = shift - (lag * track.velocity - half_square * track.acceleration);
  const double third = length_of(surprise) / 3;
  const double variance = fmax(with_velocity * lag - with_acceleration * half_square + noise * noise, third * third);
  const double velocity_gain = with_velocity / variance, acceleration_gain = with_acceleration / variance;
  track.velocity = track.velocity + velocity_gain * surprise, track.acceleration = track.acceleration + acceleration_gain * surprise;
  track.vv -= velocity_gain * with_velocity, track.va -= velocity_gain * with_acceleration;
  track.aa -= acceleration_gain * with_acceleration;
}

DEVICE bool has_travelled(Track& track, bool rests, Complex robot_velocity) {
  if (rests || track.hits == 1) track.rested_at = track.box.place;
  const bool is_far = length_of(track.box.place - track.rested_at) > 1.5 * track.box.length + 1;
  const double speed = fmin(length_of(track.velocity), length_of(track.velocity - robot_velocity));
  return is_far && speed > 3 * sqrt(track.vv) && track.box.length > SLIVER && track.hits > 3;
}

DEVICE void update_motion(const Job& job, Track& track, const Measurement& found) {
  const Complex shift = {found.shift[0], found.shift[1]};
  const double length = track.box.length, distance = length_of(shift), lag = found.lag;
  const double evidence = found.evidence, unmoved = found.unmoved, misfit = found.misfit;
  const bool was_moving = track.moving, is_registered = found.misfit_at_rest > 0;
  const bool may_move = track.box.label != STRUCTURE && !(length > LORRY.longest && track.box.height < CAR.lowest);
  const double excess = fmax(length / CAR.longest - 1, 0.), free_space = (evidence - 2. * found.contradiction) * (1 + 2 * excess);
  const double better = 1 - misfit / fmax(double(found.misfit_at_rest), 1e-9);

  const bool is_stuck = may_move && evidence > unmoved + UNMOVED && distance < 2 * SHIFT_NOISE;
  const bool slides = was_moving && length > CAR.whole_length / 2 && evidence > SLIDING;
  track.vv += is_stuck * evidence;
  const bool fits = is_registered && free_space >= 0 && may_move && !is_stuck &&
                    (length > SLIVER || distance < RUNNING_SPEED * lag);
  const bool stands = (!is_registered && unmoved > UNMOVED) || !may_move;
  const double noise = (SHIFT_NOISE + SHIFT_NOISE_PER_MISFIT * (fits ? misfit : 1 - unmoved)) / (slides ? clamp(3 * better, 0.1, 1.) : 1);
  fuse(track, fits * shift, lag * (fits || stands), noise + excess * may_move);

  const double speed = length_of(track.velocity);
  const bool has_shifted = fits && distance > fmax(job.slowest, speed / 3) * lag && (was_moving || evidence > 0);
  const double shown = fmin(FOR_SHARE * better, CONVINCED) + fmin(FOR_SHARE * free_space, 1.);
  double score = has_shifted * shown + AGAINST * ((has_shifted && was_moving) || slides);
  score += FOR_TRAVEL * has_travelled(track, stands || unmoved > evidence, job.robot_velocity);
  track.belief = clamp(track.belief + score - AGAINST, 0., MOST_BELIEF);
  track.moving = may_move && track.belief > (was_moving ? 0 : CONVINCED) && speed > job.slowest;
}
