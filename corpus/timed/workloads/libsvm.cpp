/* LIBSVM's prediction from sparse vectors. */
#include "../workload.h"
#include "svm.h"

enum { VECTORS = 200, FEATURES = 30 };

WORKLOAD(predict) {
    static svm_node nodes[VECTORS][FEATURES + 1], *vectors[VECTORS];
    static double weights[VECTORS], *rows[] = {weights}, offset, found[8];
    static svm_model model;
    ONCE EACH(i, VECTORS) {
        for (int at = 0, index = 0; at < FEATURES; at++) nodes[i][at] = {index += 1 + draw(3), draw(100) / 100.0};
        nodes[i][FEATURES].index = -1;
        vectors[i] = nodes[i], weights[i] = draw(200) / 100.0 - 1;
    }
    model.param.svm_type = EPSILON_SVR, model.param.kernel_type = RBF, model.param.gamma = 0.1;
    model.l = VECTORS, model.SV = vectors, model.sv_coef = rows, model.rho = &offset;
    REPEAT(20) found[repeat % 8] = svm_predict(&model, nodes[repeat % VECTORS]);
    return DIGEST(found);
}
