awk 'BEGIN {
    printf "area = %.17g\n", 1.9048664066940546 * 2.0571030471473932
    print "x,area" > "profile.csv"
    for (x = 1; x <= 3; x++) printf "%d,%.17g\n", x, x * 1.9048664066940546 > "profile.csv"
}'
