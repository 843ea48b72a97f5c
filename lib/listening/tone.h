#pragma once

#include <gnuradio/advdefense/alphabet.h>

namespace gr::advdefense
{

// Takes `track` out of `values`.
void remove_tone(const tone_track& track, sample* values, int count);

} // namespace gr::advdefense
