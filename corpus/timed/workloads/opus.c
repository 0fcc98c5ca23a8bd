/* Opus's filters, searches and range coder, in fixed and in floating point. */
#include "../workload.h"
#include "SigProc_FLP.h"
#include "celt_lpc.h"
#include "main_FLP.h"
#include "pitch.h"
#include "vq.h"

static float sound[2048], heard[2048];
static opus_int16 samples[1920], filtered[1920];
static unsigned char packet[8000];
static const unsigned char odds[] = {200, 130, 80, 45, 22, 9, 3, 0};

WORKLOAD(pitch_correlation) {
    FILL_WITH_SOUND(sound, 1);
    REPEAT(30) celt_pitch_xcorr_c(sound, sound + 8, heard, 480, 250, 0);
    return DIGEST(heard);
}

WORKLOAD(recursive_filter) {
    float taps[24], memory[24] = {0};
    FILL_WITH_SOUND(sound, 1);
    EACH(i, 24) taps[i] = sound[i] / 30;
    REPEAT(140) celt_iir(sound, taps, heard, 960, 24, memory, 0);
    return DIGEST(heard);
}

WORKLOAD(remove_doubling) {
    FILL_WITH_SOUND(sound, 1);
    REPEAT(85) {
        int period = 296;
        heard[0] = remove_doubling(sound, 1024, 15, 960, &period, 74, 0.5f, 0) + period;
    }
    return DIGEST(heard);
}

WORKLOAD(pulse_search) {
    static int pulses[96];
    FILL_WITH_SOUND(sound, 0.2);
    REPEAT(120) {
        memcpy(heard, sound + repeat % 64, 96 * sizeof *sound);
        op_pvq_search_c(heard, pulses, 40, 96, 0);
    }
    return DIGEST(pulses);
}

WORKLOAD(burg) {
    FILL_WITH_SOUND(sound, 3000);
    REPEAT(160) silk_burg_modified_FLP(heard, sound, 1e-4f, 96, 4, 16);
    return DIGEST(heard);
}

WORKLOAD(warped_correlation) {
    FILL_WITH_SOUND(sound, 3000);
    REPEAT(70) silk_warped_autocorrelation_FLP(heard, sound, 0.24f, 240, 24);
    return DIGEST(heard);
}

WORKLOAD(resample) {
    static silk_resampler_state_struct state;
    FILL_WITH_SOUND(samples, 9000);
    silk_resampler_init(&state, 48000, 16000, 1);
    REPEAT(60) silk_resampler(&state, filtered, samples, LENGTH(samples));
    return DIGEST(filtered);
}

WORKLOAD(biquad) {
    opus_int32 forward[] = {250767114, 501534038, 250767114}, back[] = {-106393414, 39854379}, state[2] = {0};
    FILL_WITH_SOUND(samples, 3000);
    REPEAT(85) silk_biquad_alt_stride1(samples, forward, back, state, filtered, LENGTH(samples));
    return DIGEST(filtered);
}

WORKLOAD(prediction_error) {
    FILL_WITH_SOUND(samples, 900);
    REPEAT(40) silk_LPC_analysis_filter(filtered, samples, samples + 100, LENGTH(samples), 16, 0);
    return DIGEST(filtered);
}

WORKLOAD(frequencies_to_filter) {
    ONCE EACH(i, LENGTH(samples)) samples[i] = 1000 + i % 16 * 1900 + draw(1200);
    REPEAT(70) EACH(frame, 20) silk_NLSF2A(filtered + 16 * frame, samples + 16 * frame, 16, 0);
    return DIGEST(filtered);
}

WORKLOAD(partial_sort) {
    static opus_int32 values[512], sorted[512];
    static int places[64];
    FILL(values, 100000);
    REPEAT(170) {
        memcpy(sorted, values, sizeof values);
        silk_insertion_sort_increasing(sorted, places, LENGTH(values), LENGTH(places));
    }
    return DIGEST(places);
}

WORKLOAD(encode_pulses) {
    static opus_int8 pulses[3200];
    ec_enc coder;
    ONCE EACH(i, LENGTH(pulses)) pulses[i] = draw(3) ? 0 : (int)draw(7) - 3;
    REPEAT(40) {
        ec_enc_init(&coder, packet, sizeof packet);
        EACH(frame, 10) silk_encode_pulses(&coder, 2, 0, pulses + 320 * frame, 320);
    }
    return DIGEST(packet);
}

WORKLOAD(range_decode) {
    ec_dec coder;
    FILL(packet, 256);
    REPEAT(70) {
        ec_dec_init(&coder, packet, sizeof packet);
        EACH(i, LENGTH(filtered)) filtered[i] = ec_dec_icdf(&coder, odds, 8);
    }
    return DIGEST(filtered);
}
