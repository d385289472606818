package parcel

type Route struct{ stops []string }

func (r *Route) AddStop(stop string) {
	r.stops = append(r.stops, stop)
}

func (r *Route) Contains(stop string) bool {
	for _, s := range r.stops {
		if s == stop {
			return true
		}
	}
	return false
}
