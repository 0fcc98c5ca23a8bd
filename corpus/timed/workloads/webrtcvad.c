/* WebRTC's signal processing in fixed point. */
#include "../workload.h"
#include "webrtc/common_audio/signal_processing/include/signal_processing_library.h"
#include "webrtc/common_audio/vad/vad_filterbank.h"

static int16_t sound[2048], heard[2048];

WORKLOAD(resample) {
    static WebRtcSpl_State48khzTo8khz state;
    static int32_t work[736];
    FILL_WITH_SOUND(sound, 9000);
    REPEAT(140) WebRtcSpl_Resample48khzTo8khz(sound, heard, &state, work);
    return DIGEST(heard);
}

WORKLOAD(transform) {
    FILL_WITH_SOUND(sound, 9000);
    REPEAT(30) WebRtcSpl_ComplexFFT(memcpy(heard, sound, sizeof sound), 10, 1);
    return DIGEST(heard);
}

WORKLOAD(correlation) {
    static int32_t found[100];
    FILL_WITH_SOUND(sound, 9000);
    REPEAT(130) WebRtcSpl_CrossCorrelationC(found, sound, sound + 300, 480, LENGTH(found), 6, 1);
    return DIGEST(found);
}

WORKLOAD(downsample) {
    FILL_WITH_SOUND(sound, 900);
    REPEAT(140) WebRtcSpl_DownsampleFastC(sound + 16, 2000, heard, 900, sound + 40, 7, 2, 3);
    return DIGEST(heard);
}

WORKLOAD(voice_features) {
    static VadInstT state;
    FILL_WITH_SOUND(sound, 9000);
    REPEAT(640) WebRtcVad_CalculateFeatures(&state, sound, 240, heard);
    return DIGEST(heard);
}
