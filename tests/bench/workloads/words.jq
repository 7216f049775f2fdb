# The ten most common words of a text's first lines.
split("\n")[:3000] | map(split(" ")[]) | group_by(.) | map({word: .[0], count: length}) | sort_by(-.count)[:10]
