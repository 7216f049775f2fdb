# job.sh SERVICE CHANGE: runs the manual's recipe for a change of repository.sh, as that service would.
set -eu
recipe=$(sed -n "/^.Ss $1/,/^.Ed/p" "$ROOT/man/cprof-diff.1" | sed '$d; s/\\e$/\\/')
cd job
case $1 in
GitHub)
    # The step is one script, which stops at a failure.
    GITHUB_SHA=$(git rev-parse "merged-$2")
    export GITHUB_SHA GITHUB_BASE_REF=main GITHUB_STEP_SUMMARY=summary.md
    git checkout -q "$GITHUB_SHA"
    sh -ec "$(echo "$recipe" | sed '1,/run: |$/d')"
    ;;
GitLab)
    # Only the status of each whole item of the list is sure to count.
    CI_COMMIT_SHA=$(git rev-parse "origin/$2")
    CI_MERGE_REQUEST_DIFF_BASE_SHA=$(git rev-parse base)
    export CI_COMMIT_SHA CI_MERGE_REQUEST_DIFF_BASE_SHA
    git checkout -q "$CI_COMMIT_SHA"
    echo "$recipe" | sed '1,/script:$/d' | tr -d '\n' | sed 's/    - /\n/g; s/$/\n/' | while read -r item; do
        sh -c "$item" </dev/null
    done
    ;;
esac
