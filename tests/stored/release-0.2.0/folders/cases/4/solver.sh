awk 'BEGIN {
    printf "area = %.17g\n", 1.2171642920002341 * 1.8288894090801477
    print "x,area" > "profile.csv"
    for (x = 1; x <= 3; x++) printf "%d,%.17g\n", x, x * 1.2171642920002341 > "profile.csv"
}'
