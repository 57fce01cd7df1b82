// An ASL simulation: a drop diffuses in a cube. Prints the milliseconds of the first and the best round.
#include <acl/acl.h>
#include <acl/DataTypes/aclMemBlock.h>
#include <acl/aclMath/aclVectorOfElements.h>
#include <aslDataInc.h>
#include <aslGeomInc.h>
#include <math/aslTemplates.h>
#include <num/aslFDAdvectionDiffusion.h>

#include <chrono>
#include <cmath>
#include <iostream>
#include <numeric>

int main() {
    const int side = 96, rounds = 10, steps = 10;
    const asl::Block cube(asl::makeAVec(side, side, side), 1.);
    auto field = asl::generateDataContainerACL_SP<double>(cube, 1, 1u);
    const asl::Block whole = field->getBlock();
    std::vector<double> values(asl::productOfElements(whole.getSize()), 1.);
    const int centre = whole.c2i(asl::makeAVec(side / 2, side / 2, side / 2));
    values[centre] += 1e6;
    acl::MemBlock &cells = *field->getDContainer()[0];
    acl::copy(values.data(), cells);

    auto diffusion = asl::generateFDAdvectionDiffusion(field, 0.1, &asl::d3q15());
    std::vector<double> times;
    for (int round = 0; round < rounds; round++) {
        const auto start = std::chrono::steady_clock::now();
        if (round == 0) {
            diffusion->init();
            // A step swaps two buffers, and the rim of the second needs values too.
            diffusion->execute();
            acl::copy(values.data(), cells);
        }
        for (int step = 0; step < steps; step++) diffusion->execute();
        acl::copy(cells, values.data());
        times.push_back(std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count());
    }

    // The drop keeps its mass, and its peak is the heat kernel's.
    const double mass = std::accumulate(values.begin(), values.end(), 0.) - values.size();
    const double peak = 1e6 / std::pow(4 * M_PI * 0.1 * rounds * steps, 1.5);
    if (!(std::abs(mass / 1e6 - 1) < 0.01 && std::abs(values[centre] / peak - 1) < 0.05)) {
        std::cerr << "the result is wrong: mass " << mass << ", peak " << values[centre] << " for " << peak << "\n";
        return 1;
    }
    std::cout << times[0] << " " << *std::min_element(times.begin() + 1, times.end()) << "\n";
}
