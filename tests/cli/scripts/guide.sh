# guide.sh < PAGE: runs the commands of cprof-guide(7) in the working folder, which must hold visits.c. Each step leaves
# its command, the output that the page shows and its real output in steps/NN.command, .shown and .out.
set -eu
mkdir steps
awk '
    /^\.Ed/ { file = "" }
    /^\$ / { step = sprintf("steps/%02d", ++steps); $0 = substr($0, 3); file = step ".command"; printf "" >(step ".shown") }
    file { print >file }
    /<<EOF$/ { document = 1 }
    /^EOF$/ { document = 0 }
    file && !document { file = step ".shown" }
'
for command in steps/*.command; do
    step=${command%.command} wanted=0 status=0
    if grep -q EXCEEDED "$step.shown"; then
        wanted=1
    fi
    sh "$command" >"$step.out" 2>&1 || status=$?
    if [ $status != $wanted ]; then
        cat "$command" "$step.out"
        echo "exit status $status; expected $wanted"
        exit 1
    fi
done
