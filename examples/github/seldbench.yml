# Gates a model on every pull request, and publishes the leaderboard from main.
# Copy it to .github/workflows/. It expects, in the repository's root:
#   requirements.txt   whatever the model needs, and seldbench. It is not on PyPI, so give its source in one of two ways:
#                        seldbench @ git+https://HOST/OWNER/seldbench.git@COMMIT
#                        ./vendor/WHEEL   (from `pip wheel --no-deps --wheel-dir vendor PATH/TO/seldbench`)
#   benchmark.yaml     the systems, and their limits under `gate`
#   baseline.tar.xz    from `seldbench baseline RUN --out baseline.tar.xz`
# For the second job, set the repository's Pages source to GitHub Actions.
name: seldbench

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.14"
          cache: pip
      - run: pip install -r requirements.txt

      # Status 1 means that a system or a metric failed. The run directory is complete, and the next step reports the failure.
      - name: Run the benchmark
        run: seldbench run benchmark.yaml --out run || test $? -eq 1

      - name: Compare with the baseline
        run: seldbench compare baseline.tar.xz run --markdown verdict.md --junit verdict.xml

      - name: Show the verdict
        if: ${{ !cancelled() && hashFiles('verdict.md') != '' }}
        run: cat verdict.md >> "$GITHUB_STEP_SUMMARY"

      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: seldbench
          path: |
            run
            verdict.*

      - name: Build the leaderboard
        if: github.event_name == 'push'
        run: |
          seldbench leaderboard run --out site
          cp site/leaderboard.html site/index.html
      - uses: actions/upload-pages-artifact@v5
        if: github.event_name == 'push'
        with:
          path: site

  publish:
    if: github.event_name == 'push'
    needs: gate
    runs-on: ubuntu-latest
    concurrency: pages
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    steps:
      - id: deployment
        uses: actions/deploy-pages@v5
