# Types a command with tabs into an interactive zsh that finds its completions in the working folder.
zmodload zsh/zpty
zpty z zsh -f
zpty -w z 'fpath=($PWD $fpath); autoload compinit; compinit -u -D; cprof() { echo "got $*."; }'
zpty -w z $'cprof cal\t--herm\t--engine=fa\t'
zpty -r z screen '*got call*.*'
print -r $screen
