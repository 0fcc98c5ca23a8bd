/* SpeexDSP's resampler and filter bank in fixed point, and its real transform. */
#include "../workload.h"
#include "filterbank.h"
#include "smallft.h"
#include "speex/speex_resampler.h"

WORKLOAD(resample) {
    static SpeexResamplerState *state;
    static spx_int16_t in[882], out[1000];
    FILL_WITH_SOUND(in, 9000);
    ONCE state = speex_resampler_init(1, 44100, 48000, 4, 0);
    REPEAT(5) {
        spx_uint32_t taken = LENGTH(in), made = LENGTH(out);
        speex_resampler_process_int(state, 0, in, &taken, out, &made);
    }
    return DIGEST(out);
}

WORKLOAD(filter_bank) {
    static FilterBank *bank;
    static spx_word32_t power[512], bands[24];
    FILL(power, 100000);
    ONCE bank = filterbank_new(24, 16000, 512, 1);
    REPEAT(500) filterbank_compute_bank32(bank, power, bands);
    return DIGEST(bands);
}

WORKLOAD(real_transform) {
    static struct drft_lookup plan;
    static float sound[2048], spectrum[2048];
    FILL_WITH_SOUND(sound, 1);
    ONCE spx_drft_init(&plan, LENGTH(sound));
    REPEAT(120) spx_drft_forward(&plan, memcpy(spectrum, sound, sizeof sound));
    return DIGEST(spectrum);
}
