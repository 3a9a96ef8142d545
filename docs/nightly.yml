# A GitHub Actions nightly: four shards explore, and their merge is the next night's corpus.
# It fails on findings that are not accepted, and on a shard that failed or is missing. To retry, re-run all jobs.
# It expects campaign.toml and accepted.toml in the repository, and ./build.sh to build the rebuilds.
# Set the repository variable EQUIVFUZZ_GIT to the git URL of equivfuzz.
name: equivfuzz
on:
  schedule:
    - cron: "0 2 * * *"
  workflow_dispatch:
jobs:
  tool:
    runs-on: ubuntu-24.04
    steps:
      - run: cargo install --locked --git "$URL" --root tool equivfuzz
        env:
          URL: ${{ vars.EQUIVFUZZ_GIT }}
      - uses: actions/upload-artifact@v6
        with: { name: tool, path: tool/bin }
  explore:
    needs: tool
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        shard: [0, 1, 2, 3]
    steps:
      - uses: actions/checkout@v6
      - uses: actions/download-artifact@v7
        with: { name: tool }
      - uses: actions/cache/restore@v5
        with: { path: suites, key: "suites-${{ github.run_id }}", restore-keys: suites- }
      - run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0 && chmod +x equivfuzz && ./build.sh
      - name: Explore; findings fail the merge, not the shard
        run: ./equivfuzz campaign --config campaign.toml --suite suites --time 30m --shard ${{ matrix.shard }}/4 || [ $? = 1 ]
      - uses: actions/upload-artifact@v6
        if: always()
        with: { name: "shard-${{ matrix.shard }}", path: suites, overwrite: true }
  merge:
    needs: explore
    if: always()
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v6
      - uses: actions/download-artifact@v7
      - uses: actions/cache/restore@v5
        with: { path: suites, key: "suites-${{ github.run_id }}", restore-keys: suites- }
      - name: Merge; a failed or missing shard fails this step
        run: |
          install tool/equivfuzz .
          ./equivfuzz merge shard-* --shards 4 --suite suites --config campaign.toml --accepted accepted.toml --format markdown >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/cache/save@v5
        if: always()
        with: { path: suites, key: "suites-${{ github.run_id }}-${{ github.run_attempt }}" }
      - if: always()
        run: ./equivfuzz report --format html > report.html
      - uses: actions/upload-artifact@v6
        if: always()
        with: { name: report, path: report.html }
      - name: Fail on findings that are not accepted
        run: ./equivfuzz report --format json | jq -e '.verdict == "no_difference"'
