awk 'BEGIN {
    printf "area = %.17g\n", {{ width }} * {{ height }}
    print "x,area" > "profile.csv"
    for (x = 1; x <= 3; x++) printf "%d,%.17g\n", x, x * {{ width }} > "profile.csv"
}'
