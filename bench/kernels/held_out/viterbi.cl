// The likeliest path through a hidden Markov model: a group for each chain, and a work-item for each state.
kernel void viterbi(global float *out, global const float *moves, global const float *emissions, int steps,
                    local float *scores) {
    int to = get_local_id(0), states = get_local_size(0);
    float score = 0;
    for (int t = 0; t < steps; t++) {
        scores[to] = score;
        barrier(CLK_LOCAL_MEM_FENCE);
        score = -FLT_MAX;
        for (int from = 0; from < states; from++)
            score = fmax(score, scores[from] + moves[from * states + to]);
        score += emissions[(get_group_id(0) * steps + t) * states + to];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    out[get_global_id(0)] = score;
}
