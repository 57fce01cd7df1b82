// One step of motion over an array of structs.
typedef struct {
    float x, y, z, vx, vy, vz, mass, age;
} Particle;

kernel void particles(global Particle *out, global const Particle *in, float dt) {
    Particle p = in[get_global_id(0)];
    p.vy -= 9.8f * dt;
    p.x += p.vx * dt;
    p.y += p.vy * dt;
    p.z += p.vz * dt;
    p.age += dt;
    out[get_global_id(0)] = p;
}
