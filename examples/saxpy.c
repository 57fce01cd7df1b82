// y = a * x + y, on the first OpenCL device.
//
//     cc examples/saxpy.c -o saxpy -lOpenCL && ferrocl run -- ./saxpy

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

#define COUNT 1000

static const char *source =
    "kernel void saxpy(global float *y, global const float *x, float a) {\n"
    "    size_t i = get_global_id(0);\n"
    "    y[i] += a * x[i];\n"
    "}\n";

static void check(cl_int status, const char *what) {
    if (status != CL_SUCCESS) {
        fprintf(stderr, "cannot %s: error %d\n", what, status);
        exit(1);
    }
}

int main(void) {
    cl_platform_id platform;
    cl_device_id device;
    char name[256];
    cl_int status;
    check(clGetPlatformIDs(1, &platform, NULL), "find a platform");
    check(clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof name, name, NULL), "read its name");
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL), "find a device");
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status, "create a context");
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, &status);
    check(status, "create a queue");

    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &status);
    check(status, "create the program");
    check(clBuildProgram(program, 1, &device, "", NULL, NULL), "build the program");
    cl_kernel kernel = clCreateKernel(program, "saxpy", &status);
    check(status, "create the kernel");

    float x[COUNT], y[COUNT], a = 3;
    for (int i = 0; i < COUNT; i++) x[i] = i, y[i] = 1;
    cl_mem x_buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof x, x, &status);
    check(status, "create x");
    cl_mem y_buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof y, y, &status);
    check(status, "create y");

    size_t count = COUNT;
    check(clSetKernelArg(kernel, 0, sizeof y_buffer, &y_buffer), "pass y");
    check(clSetKernelArg(kernel, 1, sizeof x_buffer, &x_buffer), "pass x");
    check(clSetKernelArg(kernel, 2, sizeof a, &a), "pass a");
    check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &count, NULL, 0, NULL, NULL), "launch");
    check(clEnqueueReadBuffer(queue, y_buffer, CL_TRUE, 0, sizeof y, y, 0, NULL, NULL), "read y");

    int right = 0;
    for (int i = 0; i < COUNT; i++) right += y[i] == a * i + 1;
    printf("%s: %d of %d values are right\n", name, right, COUNT);

    clReleaseMemObject(x_buffer);
    clReleaseMemObject(y_buffer);
    clReleaseKernel(kernel);
    clReleaseProgram(program);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
    return right != COUNT;
}
