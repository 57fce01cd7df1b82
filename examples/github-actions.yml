# Runs a project's OpenCL tests on a runner without a GPU. Copy it to .github/workflows/opencl.yml,
# and set the repository variable FERROCL_URL to the address of Ferrocl's repository.
name: OpenCL
on: [push, pull_request]

jobs:
  test:
    runs-on: ubuntu-latest
    env:
      FERROCL_URL: ${{ vars.FERROCL_URL }}
    steps:
      - uses: actions/checkout@v4

      - id: ferrocl
        name: Find Ferrocl's latest commit
        run: echo "commit=$(git ls-remote "$FERROCL_URL" HEAD | cut -f1)" >>"$GITHUB_OUTPUT"
      - id: cache
        uses: actions/cache@v4
        with:
          path: ~/.cargo/bin/ferrocl
          key: ferrocl-${{ runner.os }}-${{ runner.arch }}-${{ steps.ferrocl.outputs.commit }}
      - if: steps.cache.outputs.cache-hit != 'true'
        name: Build Ferrocl
        env:
          COMMIT: ${{ steps.ferrocl.outputs.commit }}
        run: cargo install --locked --git "$FERROCL_URL" --rev "$COMMIT" ferrocl

      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pip install pytest pyopencl
      - name: Test, and check the kernels for races and stray accesses
        run: ferrocl check --as-gpu -- pytest
