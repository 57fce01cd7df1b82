// exp and log in double precision.
kernel void logistic_loss_double(global double *loss, global const double *score, global const double *label) {
    size_t i = get_global_id(0);
    double p = 1 / (1 + exp(-score[i]));
    loss[i] = -label[i] * log(p) - (1 - label[i]) * log(1 - p);
}
