awk 'BEGIN {
    printf "area = %.17g\n", 1.72191165946424 * 1.2150495536625385
    print "x,area" > "profile.csv"
    for (x = 1; x <= 3; x++) printf "%d,%.17g\n", x, x * 1.72191165946424 > "profile.csv"
}'
