// The price of a call option: exp, log, sqrt and division.
float normal_cdf(float d) {
    float k = 1.0f / (1.0f + 0.2316419f * fabs(d));
    float series = k * (0.31938153f + k * (-0.35656378f + k * (1.7814779f + k * (-1.821256f + k * 1.3302744f))));
    float tail = 0.39894228f * exp(-0.5f * d * d) * series;
    return d > 0 ? 1.0f - tail : tail;
}

kernel void black_scholes(global float *call, global const float *spot, global const float *strike,
                          global const float *years, float rate, float volatility) {
    size_t i = get_global_id(0);
    float s = spot[i], k = strike[i], t = years[i], spread = volatility * sqrt(t);
    float d = (log(s / k) + (rate + 0.5f * volatility * volatility) * t) / spread;
    call[i] = s * normal_cdf(d) - k * exp(-rate * t) * normal_cdf(d - spread);
}
