awk 'BEGIN {
    printf "area = %.17g\n", 1.4099495885893703 * 2.9282404370605946
    print "x,area" > "profile.csv"
    for (x = 1; x <= 3; x++) printf "%d,%.17g\n", x, x * 1.4099495885893703 > "profile.csv"
}'
